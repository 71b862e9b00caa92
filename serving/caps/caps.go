// Package caps applies frequency caps. A profile has the impressions that were counted. A hold in
// Redis stands for a decision whose impression may be on its way, so that concurrent requests cannot all pass.
package caps

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/adloom/adloom/topics/pb"
)

// keyLifetime is far longer than a hold, which lasts until the log has caught up with it.
const keyLifetime = 30 * time.Minute

// A visitor's holds are one string of "scope,decision,time;", so that one MGET reads them with the profile.
// ARGV: the decision, the time, the time before which holds have lapsed, the key's lifetime, and for each
// cap its scope, the start of its window, its room and the decisions that the profile already counts.
const holdSource = `
local stored, kept, live = redis.call('GET', KEYS[1]) or '', {}, {}
for text, scope, decision, time in string.gmatch(stored, '((%w+),(%w+),(%d+);)') do
  if decision == ARGV[1] then return {1, stored} end
  if tonumber(time) >= tonumber(ARGV[3]) then
    kept[#kept+1] = text
    live[#live+1] = {scope, decision, tonumber(time)}
  end
end
for i = 5, #ARGV, 4 do
  local room = tonumber(ARGV[i+2])
  for _, hold in ipairs(live) do
    if hold[1] == ARGV[i] and hold[3] > tonumber(ARGV[i+1]) and not string.find(ARGV[i+3], ',' .. hold[2] .. ',', 1, true) then
      room = room - 1
    end
  end
  if room <= 0 then return {0, stored} end
  if i == 5 or ARGV[i] ~= ARGV[i-4] then kept[#kept+1] = ARGV[i] .. ',' .. ARGV[1] .. ',' .. ARGV[2] .. ';' end
end
stored = table.concat(kept)
redis.call('SET', KEYS[1], stored, 'PX', ARGV[4])
return {1, stored}`

var holdScript = redis.NewScript(holdSource)

type hold struct {
	scope, decision uint64
	timeMs          int64
}

// History is what counts toward one visitor's caps.
type History struct {
	uses     []*pb.CapUse
	holds    []hold
	lapsedMs int64
}

// Reset takes the profile's uses and the stored holds. Holds from before lapsedMs are confirmed in the profile or have lapsed.
func (h *History) Reset(uses []*pb.CapUse, stored string, lapsedMs int64) {
	h.uses, h.holds, h.lapsedMs = uses, h.holds[:0], lapsedMs
	for text := range strings.SplitSeq(stored, ";") {
		scope, rest, _ := strings.Cut(text, ",")
		decision, at, complete := strings.Cut(rest, ",")
		if !complete {
			continue
		}
		var found hold
		found.scope, _ = strconv.ParseUint(scope, 36, 64)
		found.decision, _ = strconv.ParseUint(decision, 36, 64)
		if found.timeMs, _ = strconv.ParseInt(at, 10, 64); found.timeMs >= lapsedMs {
			h.holds = append(h.holds, found)
		}
	}
}

func (h *History) counted(limit *pb.ScopedCap, nowMs int64) (count int64) {
	for _, use := range h.uses {
		if use.Scope == limit.Scope && use.TimeMs > nowMs-limit.PerMs {
			count++
		}
	}
	return count
}

func (h *History) confirmed(pending hold) bool {
	return slices.ContainsFunc(h.uses, func(use *pb.CapUse) bool {
		return use.Decision == pending.decision && use.Scope == pending.scope
	})
}

// Allows reports whether every cap has room, as far as the history shows.
func (h *History) Allows(caps []*pb.ScopedCap, nowMs int64) bool {
	for _, limit := range caps {
		count := h.counted(limit, nowMs)
		for _, pending := range h.holds {
			if pending.scope == limit.Scope && pending.timeMs > nowMs-limit.PerMs && !h.confirmed(pending) {
				count++
			}
		}
		if count >= limit.Max {
			return false
		}
	}
	return true
}

// Hold takes a place under all of the caps for a decision, or under none. Either way the history
// then has the holds of concurrent requests. Sending it twice takes one place.
func (h *History) Hold(run func(redis.Cmder) error, key string, caps []*pb.ScopedCap, decision uint64, nowMs int64) (bool, error) {
	args := []any{"evalsha", holdScript.Hash(), 1, key, strconv.FormatUint(decision, 36), nowMs, h.lapsedMs, keyLifetime.Milliseconds()}
	for _, limit := range caps {
		counted := []byte{','}
		for _, use := range h.uses {
			if use.Scope == limit.Scope && use.TimeMs >= h.lapsedMs-time.Minute.Milliseconds() {
				counted = append(strconv.AppendUint(counted, use.Decision, 36), ',')
			}
		}
		args = append(args, strconv.FormatUint(limit.Scope, 36), nowMs-limit.PerMs, limit.Max-h.counted(limit, nowMs), counted)
	}
	command := redis.NewSliceCmd(context.Background(), args...)
	err := run(command)
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		command = redis.NewSliceCmd(context.Background(), append([]any{"eval", holdSource}, args[2:]...)...)
		err = run(command)
	}
	if err != nil {
		return false, fmt.Errorf("take a hold in Redis: %w", err)
	}
	answer := command.Val()
	stored, _ := answer[1].(string)
	h.Reset(h.uses, stored, h.lapsedMs)
	return answer[0] == int64(1), nil
}
