package visitor

import (
	"hash/maphash"
	"slices"
)

// cache keeps the encoded profiles that were folded lately, in two generations. It needs no invalidation:
// its worker is the partition's only writer, and starts with a new cache after any error.
type cache struct {
	young, old generation
	maxBytes   int
	spare      [][]byte
}

// generation has no pointer for each profile, so the collector passes over it.
type generation struct {
	places map[uint64]place
	chunks [][]byte
	bytes  int
}

// place has room for a key and the value that follows it. An empty value stands for one that is not known.
type place struct{ chunk, from, room, keySize, valueSize uint32 }

const entryBytes, chunkBytes = 50, 1 << 20

var cacheSeed = maphash.MakeSeed()

func newCache(maxBytes int) *cache {
	return &cache{young: generation{places: map[uint64]place{}}, old: generation{places: map[uint64]place{}}, maxBytes: maxBytes}
}

// get returns nil if the profile must be read from Redis. What it returns holds until the next age,
// or the next put of that key.
func (c *cache) get(key string) []byte {
	hash := maphash.String(cacheSeed, key)
	for _, g := range [...]*generation{&c.young, &c.old} {
		if at, found := g.places[hash]; found {
			entry := g.entry(at)
			if at.valueSize == 0 || string(entry[:at.keySize]) != key {
				return nil
			}
			return entry[at.keySize:][:at.valueSize:at.valueSize]
		}
	}
	return nil
}

func (c *cache) forget(key string) { c.put(key, nil) }

// put keeps a copy, where the last one was if it fits. A profile that has outgrown its place gets room to grow on.
func (c *cache) put(key string, encoded []byte) {
	g, hash, size := &c.young, maphash.String(cacheSeed, key), len(key)+len(encoded)
	at, found := g.places[hash]
	if !found {
		at = c.newPlace(size)
	} else if int(at.room) < size || string(g.entry(at)[:at.keySize]) != key {
		at = c.newPlace(size + size/2)
	}
	at.keySize, at.valueSize = uint32(len(key)), uint32(len(encoded))
	entry := g.entry(at)
	copy(entry[copy(entry, key):], encoded)
	g.places[hash] = at
}

func (c *cache) newPlace(room int) place {
	g, last := &c.young, len(c.young.chunks)-1
	if last < 0 || len(g.chunks[last])+room > cap(g.chunks[last]) {
		var chunk []byte
		if len(c.spare) > 0 {
			chunk, c.spare = c.spare[0][:0], c.spare[1:]
		}
		g.chunks, last = append(g.chunks, slices.Grow(chunk, max(room, chunkBytes))), last+1
	}
	from := len(g.chunks[last])
	g.chunks[last], g.bytes = g.chunks[last][:from+room], g.bytes+entryBytes+room
	return place{chunk: uint32(last), from: uint32(from), room: uint32(room)}
}

func (g *generation) entry(at place) []byte { return g.chunks[at.chunk][at.from:][:at.room] }

// age drops the old generation if the young one is full, and keeps its memory for the next.
func (c *cache) age() {
	if c.young.bytes > c.maxBytes/2 {
		clear(c.old.places)
		c.spare, c.old, c.young = c.old.chunks, c.young, generation{places: c.old.places}
	}
}
