package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/adloom/adloom/internal/harness"
)

const (
	connections = 64
	rounds      = 3
	roundTime   = 2 * time.Second
)

// call is a GET: its path, and its header lines.
type call struct{ path, headers string }

// tally counts a load's answers.
type tally struct{ requests, withBody, bodyBytes int }

func (t *tally) add(other tally) {
	*t = tally{t.requests + other.requests, t.withBody + other.withBody, t.bodyBytes + other.bodyBytes}
}

// load sends the calls round and round for a while. It speaks HTTP itself, to leave the server most of the machine.
func load(b *testing.B, base, prefix string, calls []call, lasts time.Duration) (total tally) {
	host := strings.TrimPrefix(base, "http://")
	encoded := make([][]byte, len(calls))
	for i, c := range calls {
		encoded[i] = fmt.Appendf(nil, "GET %s%s HTTP/1.1\r\nHost: %s\r\n%s\r\n", prefix, c.path, host, c.headers)
	}
	var mutex sync.Mutex
	var running sync.WaitGroup
	deadline := time.Now().Add(lasts)
	for number := range connections {
		running.Go(func() {
			seen, err := converse(host, encoded, number*len(calls)/connections, deadline)
			assert.NoError(b, err)
			mutex.Lock()
			defer mutex.Unlock()
			total.add(seen)
		})
	}
	running.Wait()
	return total
}

func converse(host string, requests [][]byte, next int, deadline time.Time) (seen tally, err error) {
	conn, err := net.Dial("tcp", host)
	if err != nil {
		return seen, err
	}
	defer conn.Close()
	for reader := bufio.NewReader(conn); time.Now().Before(deadline); next++ {
		if _, err := conn.Write(requests[next%len(requests)]); err != nil {
			return seen, err
		}
		size, err := skipAnswer(reader)
		if err != nil {
			return seen, err
		}
		seen.add(tally{1, min(size, 1), size})
	}
	return seen, nil
}

func skipAnswer(reader *bufio.Reader) (size int, err error) {
	line, err := reader.ReadSlice('\n')
	if err == nil && line[len("HTTP/1.1 ")] > '0'+http.StatusFound/100 {
		return 0, fmt.Errorf("answered %s", line)
	}
	for err == nil && len(line) > len("\r\n") {
		line, err = reader.ReadSlice('\n')
		if length, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			size, err = strconv.Atoi(string(bytes.TrimSpace(length)))
		}
	}
	if err == nil {
		_, err = reader.Discard(size)
	}
	return size, err
}

// compare alternates between Adloom and bare Echo, which gets the same requests and answers as many
// bytes. It reports the round with the median ratio, and returns all that Adloom answered.
func compare(b *testing.B, what string, node *harness.Stack, calls []call, processes ...*harness.Process) (answered tally) {
	base, processes := node.PublicURL, append(processes, node.Process)
	bare, bareURL := startBareEcho(b)
	answered = load(b, base, "", calls, time.Second)
	prefix := fmt.Sprint("/", answered.bodyBytes/max(1, answered.withBody))
	takeProfile(b, what, node, func() { answered.add(load(b, base, "", calls, 3*roundTime)) })
	type round struct{ adloom, bare, rate float64 }
	var results []round
	for range rounds {
		var ours, floor tally
		spent := cpu(b, func() { ours = load(b, base, "", calls, roundTime) }, processes...)
		least := cpu(b, func() { floor = load(b, bareURL, prefix, calls, roundTime) }, bare)
		answered.add(ours)
		results = append(results, round{
			spent.Seconds() * 1e6 / float64(ours.requests), least.Seconds() * 1e6 / float64(floor.requests), float64(ours.requests) / roundTime.Seconds(),
		})
	}
	slices.SortFunc(results, func(x, y round) int { return int(1e6 * (x.adloom/x.bare - y.adloom/y.bare)) })
	median := results[rounds/2]
	report("%s: %.1f µs of CPU per request, bare Echo %.1f µs, ratio %.2f (%.0f requests/s)", what, median.adloom, median.bare, median.adloom/median.bare, median.rate)
	return answered
}
