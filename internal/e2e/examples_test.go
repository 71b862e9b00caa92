package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adloom/adloom/internal/harness"
)

func TestExampleProducerAndConsumers(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t, harness.RealServers(t, harness.RedisServer(t))...)
	stack.Apply(shop)
	examples, tools, goConsumer := filepath.Join(harness.Root(), "docs", "examples"), filepath.Join(harness.Root(), ".tools"), filepath.Join(t.TempDir(), "consumer")
	python := []string{"env", "PYTHONPATH=" + filepath.Join(tools, "generated"), filepath.Join(tools, "python", "bin", "python")}

	var visitors []string
	for i := range 30 {
		visitors = append(visitors, fmt.Sprint("u", 10+i))
	}
	producer := exec.Command(python[0], append(python[1:], filepath.Join(examples, "producer.py"), "hiking", stack.Kafka, stack.Prefix)...)
	producer.Stdin = strings.NewReader(strings.Join(visitors, "\n"))
	printed, err := producer.CombinedOutput()
	require.NoError(t, err, string(printed))
	stack.Sync()
	require.Greater(t, strings.Count(stack.CLI("tail", "events"), "\n"), len(visitors), "librdkafka put some in another partition")
	require.Equal(t, visitors, stack.SQL("SELECT visitor FROM pixels ORDER BY visitor"))
	for _, visitor := range visitors {
		require.Contains(t, stack.Admin("GET", "/v1/visitors/"+visitor, nil).Body, `"segment":"hiking"`)
	}

	stack.Send(object{"type": "click", "visitor": "u1", "decision": "d1", "ad": "boots-a"})
	require.NoError(t, harness.Build("./docs/examples/consumer", goConsumer))
	for language, command := range map[string][]string{
		"Go": {goConsumer}, "Python": append(python, filepath.Join(examples, "consumer.py")), "Java": harness.Java(t, "Clicks"),
	} {
		consumer := harness.Start(t, nil, append(command, stack.Kafka, stack.Prefix)...)
		harness.Eventually(t, "the consumer in "+language+" has printed the click", func() bool {
			require.True(t, consumer.Running(), consumer.Log())
			return strings.Contains(consumer.Log(), "u1 clicked boots-a\n")
		})
		consumer.Kill()
	}
}
