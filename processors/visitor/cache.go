package visitor

import "github.com/adloom/adloom/topics/pb"

// cache keeps the profiles that were folded lately, in two generations. It needs no invalidation:
// its worker is the partition's only writer, and starts with a new cache after any error.
type cache struct {
	young, old map[string]cached
	youngBytes int
	maxBytes   int
}

type cached struct {
	profile *pb.Profile
	bytes   int
}

func newCache(maxBytes int) *cache {
	return &cache{young: map[string]cached{}, maxBytes: maxBytes}
}

func (c *cache) get(visitor string) *pb.Profile {
	if entry, ok := c.young[visitor]; ok {
		return entry.profile
	}
	return c.old[visitor].profile
}

func (c *cache) forget(visitor string) {
	c.youngBytes -= c.young[visitor].bytes
	delete(c.young, visitor)
	delete(c.old, visitor)
}

func (c *cache) put(visitor string, p *pb.Profile, encodedBytes int) {
	decodedBytes := 3*encodedBytes + 400 // roughly
	c.youngBytes += decodedBytes - c.young[visitor].bytes
	c.young[visitor] = cached{p, decodedBytes}
	if c.youngBytes > c.maxBytes/2 {
		c.old, c.young, c.youngBytes = c.young, map[string]cached{}, 0
	}
}
