package compose

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/adloom/adloom/topics"
	"github.com/adloom/adloom/topics/spelling"
)

type tailCommand struct {
	Topic  string `arg:"" help:"A topic, such as impressions."`
	Follow bool   `short:"f" help:"Keep printing as records arrive."`
	Last   int64  `short:"n" placeholder:"N" help:"Start this many offsets before each partition's end. Default: at its start."`
	localStack
	kafkaAccess
}

// tailLine is a record. Its value is null for a tombstone, and raw is set if it could not be decoded.
type tailLine struct {
	Partition int32          `json:"partition"`
	Offset    int64          `json:"offset"`
	Key       string         `json:"key"`
	Value     jsontext.Value `json:"value"`
	Raw       []byte         `json:"raw,omitempty"`
}

func (c *tailCommand) Run(ctx context.Context) error {
	if len(c.Kafka) == 0 {
		running, err := c.find()
		if err != nil {
			return err
		}
		c.Kafka, c.Prefix = strings.Split(running.Kafka, ","), running.Prefix
	}
	var names []string
	for _, spec := range topics.All {
		names = append(names, spec.Name)
	}
	found := slices.Index(names, strings.TrimPrefix(c.Topic, c.Prefix))
	if found < 0 {
		return fmt.Errorf("the topic %w", spelling.Not(c.Topic, "one of %s", strings.Join(names, ", ")))
	}
	config, err := c.config()
	if err != nil {
		return err
	}
	cluster, err := topics.Connect(ctx, config)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return unlessStopped(ctx, c.print(ctx, cluster, topics.All[found]))
}

func (c *tailCommand) print(ctx context.Context, cluster *topics.Cluster, spec *topics.Spec) (err error) {
	from := cluster.Beginning(spec)
	if c.Last > 0 {
		if from, err = cluster.Ends(ctx, from); err != nil {
			return err
		}
		for partition := range from {
			from[partition] -= c.Last
		}
	}
	reader, err := cluster.Read(ctx, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	out := bufio.NewWriter(os.Stdout)
	encoder := jsontext.NewEncoder(out, jsontext.AllowInvalidUTF8(true))
	for c.Follow || !reader.CaughtUp() {
		records, err := reader.Poll(ctx, 0, 0)
		if err != nil {
			return err
		}
		for _, record := range records {
			if topics.CheckpointOf(record) != nil {
				continue
			}
			if err := json.MarshalEncode(encoder, lineOf(spec, record)); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func lineOf(spec *topics.Spec, record *kgo.Record) tailLine {
	line, message := tailLine{Partition: record.Partition, Offset: record.Offset, Key: string(record.Key)}, spec.New()
	if record.Value == nil {
		return line
	}
	err := proto.Unmarshal(record.Value, message)
	if err == nil {
		line.Value, err = protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	}
	if err != nil {
		line.Raw = record.Value
	}
	return line
}
