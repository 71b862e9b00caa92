package decide_test

import "flag"

var seedFlag = flag.Uint64("seed", 1, "the seed of the learner's simulation")

func testSeed() uint64 { return *seedFlag }
