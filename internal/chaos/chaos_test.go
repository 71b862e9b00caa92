// Package chaos injects faults into a whole cluster under load, and then checks every store against its own ledger.
package chaos

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adloom/adloom/internal/harness"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the faults' order and targets; zero picks one")
	count  = flag.Int("faults", len(faults), "how many faults to inject")
	outage = flag.Duration("outage", 2*time.Second, "how long all of Kafka stays away")
	only   = flag.String("only", "", "inject only the faults whose names have this text")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestFaults(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Log("seed", *seed)
	c := startCluster(t)
	c.load = startLoad(c)
	defer c.load.stop()
	kinds := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.Contains(f.name, *only) })
	for number := range *count {
		if number%len(kinds) == 0 {
			c.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		// The next fault comes once the servers are back, and so often while the pipeline is still recovering.
		f, started := kinds[number%len(kinds)], time.Now()
		c.load.awaitRounds(20)
		f.inject(c)
		t.Logf("%d: %s (%.0f s)", number+1, f.name, time.Since(started).Seconds())
	}
	c.load.awaitRounds(20)
	c.load.stop()
	c.check()
}
