package visitor

import "hash/maphash"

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

// place is a key and the value that follows it. An empty value stands for one that is not known.
type place struct{ chunk, from, keySize, valueSize uint32 }

const entryBytes, chunkBytes = 50, 1 << 20 // which the largest profile fits

var cacheSeed = maphash.MakeSeed()

func newCache(maxBytes int) *cache {
	return &cache{young: generation{places: map[uint64]place{}}, old: generation{places: map[uint64]place{}}, maxBytes: maxBytes}
}

// get returns nil if the profile must be read from Redis. What it returns holds until the next age.
func (c *cache) get(key string) []byte {
	hash := maphash.String(cacheSeed, key)
	for _, g := range [...]*generation{&c.young, &c.old} {
		if at, found := g.places[hash]; found {
			entry := g.chunks[at.chunk][at.from:]
			if at.valueSize == 0 || string(entry[:at.keySize]) != key {
				return nil
			}
			return entry[at.keySize:][:at.valueSize:at.valueSize]
		}
	}
	return nil
}

func (c *cache) forget(key string) { c.put(key, nil) }

// put keeps a copy.
func (c *cache) put(key string, encoded []byte) {
	g, size := &c.young, len(key)+len(encoded)
	last := len(g.chunks) - 1
	if last < 0 || len(g.chunks[last])+size > cap(g.chunks[last]) {
		g.chunks, last = append(g.chunks, c.newChunk()), last+1
	}
	g.places[maphash.String(cacheSeed, key)] = place{uint32(last), uint32(len(g.chunks[last])), uint32(len(key)), uint32(len(encoded))}
	g.chunks[last] = append(append(g.chunks[last], key...), encoded...)
	g.bytes += entryBytes + size
}

func (c *cache) newChunk() (chunk []byte) {
	if len(c.spare) == 0 {
		return make([]byte, 0, chunkBytes)
	}
	chunk, c.spare = c.spare[0][:0], c.spare[1:]
	return chunk
}

// age drops the old generation if the young one is full, and keeps its memory for the next.
func (c *cache) age() {
	if c.young.bytes > c.maxBytes/2 {
		clear(c.old.places)
		c.spare, c.old, c.young = c.old.chunks, c.young, generation{places: c.old.places}
	}
}
