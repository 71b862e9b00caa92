package visitor

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/profile"
)

const (
	// receiptsLifetime is how long a silent sender's spool can wait, and still be counted once.
	receiptsLifetime = 45 * 24 * time.Hour
	// A range ends only where the sender refused an event, or has not yet sent one on.
	maxRanges = 20_000
)

// isCopy reports whether the event's sender has delivered it before. What each sender has delivered is a row
// of `profiles`, and so is committed, restored and guarded like any profile.
func (w *worker) isCopy(ctx context.Context, b *batch, e *pb.Event) (_ bool, err error) {
	if e.Sender == 0 {
		return false, nil
	}
	receipts := b.receipts[e.Sender]
	if receipts == nil {
		part := &pending{visitor: profile.SenderKey(e.Sender)}
		if err = w.load(ctx, part); err == nil {
			receipts = new(pb.Profile)
			err = decodeProfile(receipts, part.stored)
		}
		if err != nil {
			return false, err
		}
		b.receipts[e.Sender], receipts.KeepUntilMs = receipts, time.Now().Add(receiptsLifetime).UnixMilli()
	}
	var added bool
	receipts.Received, added = addToRanges(receipts.Received, e.Sequence)
	return !added, nil
}

// addToRanges adds a number to sorted pairs of first and next, and reports whether it was new.
func addToRanges(bounds []uint64, number uint64) (_ []uint64, added bool) {
	at := sort.Search(len(bounds), func(i int) bool { return bounds[i] > number })
	if at%2 == 1 {
		return bounds, false
	}
	follows, precedes := at > 0 && bounds[at-1] == number, at < len(bounds) && bounds[at] == number+1
	switch {
	case follows && precedes:
		bounds = slices.Delete(bounds, at-1, at+1)
	case follows:
		bounds[at-1]++
	case precedes:
		bounds[at]--
	default:
		bounds = last(slices.Insert(bounds, at, number, number+1), 2*maxRanges)
	}
	return bounds, true
}
