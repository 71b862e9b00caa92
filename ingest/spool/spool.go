// Package spool keeps records on disk until Kafka takes them. Several processes may share its folder,
// and whichever is running sends on what a dead one has left.
package spool

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A segment is sent and deleted as one, so its size bounds the memory and what a crash sends twice.
const segmentBytes = 4 << 20

// ErrFull reports that the spool has reached its limit.
var ErrFull = errors.New("the spool is full")

// Spool is one process's use of the folder.
type Spool struct {
	dir   string
	limit int64
	bytes atomic.Int64 // in the folder, or on their way there

	joining sync.Mutex
	waiting *group

	writing sync.Mutex
	active  *segment
	broken  atomic.Pointer[error]
}

// group is the appends that share one write and one fsync.
type group struct {
	frames  []byte
	written chan struct{}
	err     error
}

// Open creates the folder if it is missing, and proves that it can be written.
func Open(dir string, limit int64) (*Spool, error) {
	s := &Spool{dir: dir, limit: limit}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		s.active, err = createSegment(dir)
	}
	if err == nil {
		_, err = s.seal()
	}
	return s, err
}

// Close leaves what is spooled to the next process.
func (s *Spool) Close() { _, _ = s.seal() }

// Bytes is how much waits to be sent.
func (s *Spool) Bytes() int64 { return s.bytes.Load() }

// Room says why an append would fail, or nothing.
func (s *Spool) Room() error {
	if s.Bytes() >= s.limit {
		return ErrFull
	}
	if failure := s.broken.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Entry is what the spool keeps of a record.
type Entry struct {
	Partition  int32
	Key, Value []byte
}

// EntryOf must be called before the record is given to a client, which then owns it.
func EntryOf(record *kgo.Record) Entry { return Entry{record.Partition, record.Key, record.Value} }

// Append returns once the entries are on disk. The last append before the limit may pass it.
func (s *Spool) Append(entries ...Entry) error {
	if s.Bytes() >= s.limit {
		return ErrFull
	}
	s.joining.Lock()
	first := s.waiting == nil
	if first {
		s.waiting = &group{written: make(chan struct{})}
	}
	g := s.waiting
	before := len(g.frames)
	for _, entry := range entries {
		g.frames = appendFrame(g.frames, entry)
	}
	s.bytes.Add(int64(len(g.frames) - before))
	s.joining.Unlock()
	if first {
		s.commit(g)
	}
	<-g.written
	return g.err
}

// commit lets others join the group for as long as the one before it is being written.
func (s *Spool) commit(g *group) {
	defer close(g.written)
	s.writing.Lock()
	defer s.writing.Unlock()
	runtime.Gosched() // so that requests which wait for a processor join too
	s.joining.Lock()
	s.waiting = nil
	s.joining.Unlock()

	var err error
	if s.active == nil {
		s.active, err = createSegment(s.dir)
	}
	if err == nil {
		err = s.active.append(g.frames)
	}
	if s.broken.Store(nil); err != nil {
		g.err = fmt.Errorf("write the spool: %w", err)
		s.broken.Store(&g.err)
	}
	// Nothing may follow a failed write, which can have left half a frame.
	if s.active != nil && (err != nil || s.active.bytes >= segmentBytes) {
		s.active.close()
		s.active = nil
	}
}
