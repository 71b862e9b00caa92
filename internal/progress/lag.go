package progress

import (
	"context"

	"github.com/adloom/adloom/topics"
)

// Lag is how far a stage is behind its input, in offsets.
type Lag struct {
	Stage  string `json:"stage"`
	Behind int64  `json:"behind"`
}

// Lags measures every stage. The warehouse reads the given topics.
func (b *Board) Lags(ctx context.Context, warehoused []*topics.Spec) (lags []Lag, err error) {
	for _, stage := range []struct {
		name     string
		position Position
		input    []*topics.Spec
	}{
		{"profiles", b.Folded, []*topics.Spec{topics.Events.Spec}},
		{"billing", b.billed, []*topics.Spec{topics.Unbilled.Spec}},
		{"warehouse", b.Warehoused, warehoused},
		{"nodes", b.slowestNode, followed},
	} {
		ends, err := b.cluster.Ends(ctx, b.cluster.Beginning(stage.input...))
		if err != nil {
			return nil, err
		}
		at, err := stage.position(ctx, ends)
		if err != nil {
			return nil, err
		}
		lag := Lag{Stage: stage.name}
		for partition, end := range ends {
			lag.Behind += max(0, end-at[partition])
		}
		lags = append(lags, lag)
	}
	return lags, nil
}
