package visitor

// cache keeps the encoded profiles that were folded lately, in two generations. It needs no invalidation:
// its worker is the partition's only writer, and starts with a new cache after any error.
type cache struct {
	young, old map[string][]byte
	youngBytes int
	maxBytes   int
}

const entryBytes = 100

func newCache(maxBytes int) *cache {
	return &cache{young: map[string][]byte{}, maxBytes: maxBytes}
}

func (c *cache) get(visitor string) []byte {
	if encoded, ok := c.young[visitor]; ok {
		return encoded
	}
	return c.old[visitor]
}

func (c *cache) forget(visitor string) {
	if encoded, ok := c.young[visitor]; ok {
		c.youngBytes -= entryBytes + len(encoded)
		delete(c.young, visitor)
	}
	delete(c.old, visitor)
}

func (c *cache) put(visitor string, encoded []byte) {
	c.forget(visitor)
	c.young[visitor] = encoded
	if c.youngBytes += entryBytes + len(encoded); c.youngBytes > c.maxBytes/2 {
		c.old, c.young, c.youngBytes = c.young, make(map[string][]byte, len(c.young)), 0
	}
}
