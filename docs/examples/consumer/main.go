// Command consumer prints each click. Usage: consumer BROKER [PREFIX]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/adloom/adloom/topics"
)

func main() {
	args := slices.Concat(os.Args[1:], []string{topics.DefaultPrefix})
	client, err := kgo.NewClient(
		kgo.SeedBrokers(args[0]), kgo.ConsumerGroup("example-go"), kgo.ConsumeTopics(args[1]+topics.Clicks.Name),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), // or it would also see what was never counted
	)
	for err == nil {
		fetches := client.PollFetches(context.Background())
		for record := range fetches.RecordsAll() {
			if click, err := topics.Clicks.Decode(record.Value); err == nil {
				fmt.Println(click.Visitor, "clicked", click.Ad)
			}
		}
		err = fetches.Err()
	}
	log.Fatal(err)
}
