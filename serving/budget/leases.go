package budget

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/topics/delivery"
)

// A line item's key has a field for each node, which lists that node's reservations as period:count.
// The field "floor" is the oldest period that every node still lists.
var renewScript = redis.NewScript(`
local node, oldest, floor, room, want = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local periods = {}
local function add(list, sign)
  local newest = 0
  for period, count in string.gmatch(list, '(%d+):(%d+)') do
    newest = math.max(newest, tonumber(period))
    if tonumber(period) >= oldest then periods[period] = (periods[period] or 0) + sign * tonumber(count) end
  end
  return newest
end
local fields = redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do
  if fields[i] == 'floor' then floor = math.max(floor, tonumber(fields[i+1]))
  elseif fields[i] ~= node and add(fields[i+1], 1) < tonumber(ARGV[3]) then redis.call('HDEL', KEYS[1], fields[i]) end
end
add(ARGV[7], 1)
add(ARGV[8], -1)
local reserved = 0
for _, count in pairs(periods) do reserved = reserved + math.max(count, 0) end
if oldest < floor then reserved = math.max(reserved, room) end
local granted = math.max(0, math.min(want, math.ceil((room - reserved) / 2)))
redis.call('HSET', KEYS[1], 'floor', string.format('%d', floor), node, ARGV[7] .. ARGV[6] .. ':' .. string.format('%d', granted))
redis.call('EXPIRE', KEYS[1], 86400)
return {granted, reserved + granted}`)

// keptPeriods is how much longer a node lists its decisions than it counts them, for nodes whose view of the log is older.
const keptPeriods = 5

// Leases renews, in the background, the slices of goals that this node may use.
type Leases struct {
	redis   redis.UniversalClient
	key     func(lineItem string) string
	traffic *Traffic
	node    string
	// lapsedBefore gives the time before which every decision has been confirmed in this node's view, or has lapsed.
	lapsedBefore func() int64

	mutex  sync.Mutex
	queued map[*Account]int64 // when each is due
	wake   chan struct{}
}

// NewLeases returns a node's leases.
func NewLeases(client redis.UniversalClient, key func(string) string, traffic *Traffic, lapsedBefore func() int64) *Leases {
	return &Leases{
		redis: client, key: key, traffic: traffic, node: rand.Text(), lapsedBefore: lapsedBefore,
		queued: map[*Account]int64{}, wake: make(chan struct{}, 1),
	}
}

// schedule asks for a renewal no later than dueMs. The account must be locked.
func (l *Leases) schedule(a *Account, dueMs, nowMs int64) {
	if a.dueMs != 0 && a.dueMs <= dueMs {
		return
	}
	a.dueMs = dueMs
	l.mutex.Lock()
	l.queued[a] = dueMs
	l.mutex.Unlock()
	if dueMs <= nowMs {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// Run renews leases as they fall due, until an error.
func (l *Leases) Run(ctx context.Context) error {
	ticker := time.NewTicker(scarceLease / 5)
	defer ticker.Stop()
	for {
		select {
		case <-l.wake:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := l.Renew(ctx, time.Now().UnixMilli()); err != nil {
			return err
		}
	}
}

func (l *Leases) due(nowMs int64) (accounts []*Account) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for account, dueMs := range l.queued {
		if dueMs <= nowMs {
			accounts = append(accounts, account)
			delete(l.queued, account)
		}
	}
	return accounts
}

// Renew renews the leases that are due, in one round trip. A renewal states all of the node's
// reservations, so it can be repeated, and it refills a Redis that has lost them.
func (l *Leases) Renew(ctx context.Context, nowMs int64) error {
	accounts := l.due(nowMs)
	if len(accounts) == 0 {
		return nil
	}
	oldest := delivery.PeriodOf(max(0, l.lapsedBefore()))
	floor := max(0, oldest-keptPeriods)
	renewals, answers := make([]renewal, len(accounts)), make([]*redis.Cmd, len(accounts))
	_, err := l.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i, account := range accounts {
			r := account.beginRenewal(l.traffic.shape.Load(), floor, nowMs)
			renewals[i] = r
			run := renewScript.EvalSha
			if i == 0 {
				run = renewScript.Eval // which also loads it for the rest
			}
			answers[i] = run(ctx, pipe, []string{l.key(account.id)}, l.node, oldest, floor, r.room, r.want,
				delivery.PeriodOf(r.endsMs), listPeriods(r.decided, floor), listPeriods(r.confirmed, oldest))
		}
		return nil
	})
	for i, r := range renewals {
		if answer, err := answers[i].Int64Slice(); err != nil || len(answer) != 2 {
			l.endRenewal(r, 0, 0, nowMs, true)
		} else {
			l.endRenewal(r, answer[0], answer[1], nowMs, false)
		}
	}
	if err != nil {
		_ = renewScript.Load(ctx, l.redis).Err() // a cluster's other shards may lack it
		return fmt.Errorf("renew leases in Redis: %w", err)
	}
	return nil
}

func listPeriods(counts map[int64]int64, from int64) (list []byte) {
	for period, count := range counts {
		if period >= from && count > 0 {
			list = append(strconv.AppendInt(list, period, 10), ':')
			list = append(strconv.AppendInt(list, count, 10), ',')
		}
	}
	return list
}
