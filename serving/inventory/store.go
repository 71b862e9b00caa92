package inventory

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/adloom/adloom/serving/budget"
	"github.com/adloom/adloom/serving/learn"
	"github.com/adloom/adloom/topics/pb"
)

// Store holds the current index, and the state of its line items.
type Store struct {
	Prior learn.Prior
	index atomic.Pointer[Index]

	mutex  sync.Mutex
	states map[string]*State
}

// NewStore returns a store with an empty index.
func NewStore() *Store {
	s := &Store{states: map[string]*State{}}
	s.index.Store(emptyIndex())
	return s
}

// Index is the current index.
func (s *Store) Index() *Index { return s.index.Load() }

func (s *Store) state(lineItem string) *State {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.states[lineItem] == nil {
		s.states[lineItem] = &State{Account: budget.NewAccount(lineItem)}
	}
	return s.states[lineItem]
}

// SetDelivery takes a line item's latest row, and keeps only what serving reads of it. It is for one goroutine.
func (s *Store) SetDelivery(lineItem string, row *pb.Delivery) {
	const keptDays = 3 // today is the latest, but for events dated ahead and a changed time zone
	state, item := s.state(lineItem), s.Index().Items[lineItem]
	s.Prior.Replace(state.Account.Delivered().Total, row.Total)
	days := slices.Sorted(maps.Keys(row.Days))
	delivered := &budget.Delivered{Total: row.Total, Confirmed: row.Confirmed, Days: map[int32]*pb.Counts{}}
	for _, day := range days[max(0, len(days)-keptDays):] {
		delivered.Days[day] = row.Days[day]
	}
	learned := &Learned{Reach: row.Reach, Ads: make([]LearnedAd, 0, len(row.Ads))}
	for id, ad := range row.Ads {
		kept := LearnedAd{ID: id, Total: ad.Total}
		if item != nil && item.learns() {
			kept.Model = learn.NewModel(ad, item.Price, s.Prior.Rate(item.Price))
		}
		learned.Ads = append(learned.Ads, kept)
	}
	slices.SortFunc(learned.Ads, func(a, b LearnedAd) int { return strings.Compare(a.ID, b.ID) })
	state.Learned.Store(learned)
	state.Account.SetDelivered(delivered)
}
