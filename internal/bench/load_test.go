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
)

// call is a request: its path, its header lines, and a body if it is a POST.
type call struct{ path, headers, body string }

func (c call) encode(host, prefix string) []byte {
	if c.body == "" {
		return fmt.Appendf(nil, "GET %s%s HTTP/1.1\r\nHost: %s\r\n%s\r\n", prefix, c.path, host, c.headers)
	}
	return fmt.Appendf(nil, "POST %s%s HTTP/1.1\r\nHost: %s\r\n%sContent-Length: %d\r\n\r\n%s", prefix, c.path, host, c.headers, len(c.body), c.body)
}

// tally counts a load's answers. Those that were shed are not among the requests.
type tally struct {
	requests, withBody, bodyBytes, shed int
	latencies                           durations
}

func (t *tally) add(other tally) {
	*t = tally{t.requests + other.requests, t.withBody + other.withBody, t.bodyBytes + other.bodyBytes, t.shed + other.shed, append(t.latencies, other.latencies...)}
}

type durations []time.Duration

// percentile is in milliseconds.
func (d durations) percentile(percent int) float64 {
	slices.Sort(d)
	return d[(len(d)-1)*percent/100].Seconds() * 1e3
}

func (d durations) String() string {
	return fmt.Sprintf("median %.1f ms, p99 %.1f ms, slowest of %d %.1f ms", d.percentile(50), d.percentile(99), len(d), d.percentile(100))
}

// load sends calls round and round. It speaks HTTP itself, to leave the server most of the machine.
type load struct {
	host        string
	requests    [][]byte
	connections int
	// With a rate, each request has its own time to leave, and its latency counts from then. Without one,
	// it leaves when the last has been answered.
	rate float64
	// sent lets the next run go on where this one stopped.
	sent int
}

func newLoad(base, prefix string, calls []call) *load {
	l := &load{host: strings.TrimPrefix(base, "http://"), connections: 64}
	for _, c := range calls {
		l.requests = append(l.requests, c.encode(l.host, prefix))
	}
	return l
}

func (l *load) at(rate float64) *load {
	return &load{host: l.host, requests: l.requests, connections: l.connections, rate: rate}
}

func (l *load) run(b *testing.B, lasts time.Duration) (total tally) {
	conns := make([]net.Conn, l.connections)
	for i := range conns {
		var err error
		if conns[i], err = net.Dial("tcp", l.host); !assert.NoError(b, err) {
			return total
		}
		defer conns[i].Close()
	}
	var mutex sync.Mutex
	var running sync.WaitGroup
	started, longest := time.Now(), 0
	for number, conn := range conns {
		running.Go(func() {
			seen, err := l.converse(conn, number, started, lasts)
			assert.NoError(b, err)
			mutex.Lock()
			defer mutex.Unlock()
			total.add(seen)
			longest = max(longest, seen.requests+seen.shed)
		})
	}
	running.Wait()
	l.sent += longest * l.connections
	return total
}

func (l *load) converse(conn net.Conn, next int, started time.Time, lasts time.Duration) (seen tally, err error) {
	for reader := bufio.NewReader(conn); time.Since(started) < lasts; next += l.connections {
		var due time.Duration
		if l.rate > 0 {
			if due = time.Duration(float64(next) / l.rate * float64(time.Second)); due >= lasts {
				break
			}
			time.Sleep(due - time.Since(started))
		}
		if _, err := conn.Write(l.requests[(l.sent+next)%len(l.requests)]); err != nil {
			return seen, err
		}
		switch status, size, err := skipAnswer(reader); {
		case err != nil:
			return seen, err
		case status == http.StatusServiceUnavailable && l.rate > 0:
			seen.shed++
		case status > http.StatusFound:
			return seen, fmt.Errorf("answered %d", status)
		default:
			if seen.add(tally{requests: 1, withBody: min(size, 1), bodyBytes: size}); l.rate > 0 {
				seen.latencies = append(seen.latencies, time.Since(started)-due)
			}
		}
	}
	return seen, nil
}

func skipAnswer(reader *bufio.Reader) (status, size int, err error) {
	line, err := reader.ReadSlice('\n')
	if err == nil {
		status, err = strconv.Atoi(string(line[len("HTTP/1.1 "):][:3]))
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
	return status, size, err
}

// timed times a call again and again, one at a time.
func timed(count int, call func()) (times durations) {
	for range count {
		started := time.Now()
		call()
		times = append(times, time.Since(started))
	}
	return times
}
