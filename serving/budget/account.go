package budget

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adloom/adloom/topics/delivery"
)

const (
	// Without asking, a node may use this fraction of what a goal has left, and at least one decision.
	// That keeps Redis off the request path, and bounds how far a goal can be overshot.
	overdraftDivisor = 400
	leastSlice       = 16
	// A lease is short when little is free, so that what one node does not use soon goes to another.
	scarceLease, ampleLease = time.Second, 10 * time.Second
	ampleOverdraft          = 100
)

var nothingDelivered = new(Delivered)

// Account is one node's dealings with one line item's goals. It outlives edits of the line item.
type Account struct {
	id        string
	delivered atomic.Pointer[Delivered]

	mutex    sync.Mutex
	terms    *Terms
	standing Standing
	basis    *Delivered // of the standing
	standsMs int64      // when the standing must be worked out again
	plansMs  int64      // and the plan

	left        int64 // of the lease; below zero it is an overdraft
	leaseEndsMs int64
	renewBelow  int64
	reserved    int64           // by all nodes, at the last renewal
	decided     map[int64]int64 // this node's decisions, by period
	demand      int64           // requests since the last renewal
	renewedMs   int64
	dueMs       int64 // of the next renewal; zero if none is queued
}

// NewAccount returns the account of a line item that has delivered nothing.
func NewAccount(lineItem string) *Account {
	a := &Account{id: lineItem}
	a.delivered.Store(nothingDelivered)
	return a
}

// Delivered is what the log last said.
func (a *Account) Delivered() *Delivered { return a.delivered.Load() }

// SetDelivered records what the log says.
func (a *Account) SetDelivered(delivered *Delivered) { a.delivered.Store(delivered) }

func (a *Account) refresh(terms *Terms, shape *Shape, nowMs int64) {
	delivered := a.delivered.Load()
	if terms == a.terms && delivered == a.basis && nowMs < a.standsMs {
		return
	}
	plan := a.standing.Plan
	a.standsMs = nowMs - nowMs%1000 + 1000
	if terms != a.terms || nowMs >= a.plansMs {
		plan, a.plansMs = terms.plan(shape, nowMs), a.standsMs
		if len(terms.Week) > 0 { // dayparts make it slow to work out
			a.plansMs = nowMs - nowMs%60_000 + 60_000
		}
	}
	a.terms, a.basis, a.standing = terms, delivered, terms.standing(delivered, plan, nowMs)
	if a.left = min(a.left, max(a.standing.Room, 0)); nowMs >= a.leaseEndsMs {
		a.left = min(a.left, 0)
	}
}

func (a *Account) overdraft() int64 {
	if free := a.standing.Room - a.reserved; free > 0 {
		return max(1, min(free, (a.standing.GoalRoom-a.reserved)/overdraftDivisor))
	}
	return 0
}

// Standing is how the line item stands, and whether this node could serve it now.
func (l *Leases) Standing(a *Account, terms *Terms, nowMs int64) (standing Standing, open bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	open = l.open(a, terms, nowMs)
	return a.standing, open
}

func (l *Leases) open(a *Account, terms *Terms, nowMs int64) bool {
	a.refresh(terms, l.traffic.shape.Load(), nowMs)
	if a.left+a.overdraft() > 0 {
		return true
	}
	if a.standing.Room > 0 { // others' reservations may have lapsed
		a.demand++
		l.schedule(a, max(nowMs, a.renewedMs+scarceLease.Milliseconds()/2), nowMs)
	}
	return false
}

// Take reserves one decision, if there is room for it.
func (l *Leases) Take(a *Account, terms *Terms, nowMs int64) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if !l.open(a, terms, nowMs) {
		return false
	}
	if a.decided == nil {
		a.decided = map[int64]int64{}
	}
	a.decided[delivery.PeriodOf(nowMs)]++
	a.left--
	a.demand++
	switch {
	case nowMs < a.leaseEndsMs && a.left > a.renewBelow:
		l.schedule(a, a.leaseEndsMs, nowMs)
	case a.left+a.overdraft()/2 >= leastSlice: // a quiet line item lives on its overdraft
		l.schedule(a, nowMs+ampleLease.Milliseconds(), nowMs)
	default:
		l.schedule(a, nowMs, nowMs)
	}
	return true
}

// Return gives back a decision that was taken at nowMs but not served.
func (a *Account) Return(nowMs int64) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.decided[delivery.PeriodOf(nowMs)]--
	a.left++
}

// renewal is what a node tells Redis about an account, and asks of it.
type renewal struct {
	account            *Account
	room, want         int64
	decided, confirmed map[int64]int64
	endsMs             int64
	leftBefore         int64
}

// beginRenewal must be given periods that were read before the call, so that the log it sees is at least as new.
func (a *Account) beginRenewal(shape *Shape, forgetBefore, nowMs int64) renewal {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.refresh(a.terms, shape, nowMs)
	maps.DeleteFunc(a.decided, func(period, _ int64) bool { return period < forgetBefore })
	r := renewal{
		account: a, room: a.standing.Room, decided: maps.Clone(a.decided), confirmed: a.basis.Confirmed,
		endsMs: nowMs + scarceLease.Milliseconds(),
	}
	if a.overdraft() >= ampleOverdraft {
		r.endsMs = nowMs + ampleLease.Milliseconds()
	}
	if a.demand > a.overdraft()/4 {
		r.want = max(leastSlice, 2*a.demand, a.left)
	}
	// What is being given back must not be used while Redis is told.
	a.left = min(a.left, r.want)
	r.leftBefore = a.left
	a.demand, a.dueMs, a.renewedMs = 0, renewing, nowMs
	return r
}

// renewing marks an account whose renewal is under way, so that requests do not queue another.
const renewing = -1

func (l *Leases) endRenewal(r renewal, granted, reserved, nowMs int64, failed bool) {
	a := r.account
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.dueMs = 0
	if failed {
		l.schedule(a, nowMs+scarceLease.Milliseconds(), nowMs)
		return
	}
	usedMeanwhile := r.leftBefore - a.left
	a.left, a.reserved, a.leaseEndsMs = granted-usedMeanwhile, reserved, r.endsMs
	a.renewBelow = (granted - a.overdraft()) / 2
	switch {
	case usedMeanwhile > 0 && a.left <= a.renewBelow:
		l.schedule(a, nowMs, nowMs)
	case granted > 0 || usedMeanwhile != 0:
		l.schedule(a, r.endsMs, nowMs)
	}
}
