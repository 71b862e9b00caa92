package compose

import "github.com/alecthomas/kong"

// examples are the lines that follow a command's summary in its help. The empty name is the program's own.
var examples = map[string][]string{
	"":           {"up --demo", "init", "apply catalog.yaml", "report ctr --by ad,segment"},
	"up":         {"up --demo", "up --data /var/lib/adloom --public-url https://ads.news.example --trusted-proxy 127.0.0.1"},
	"run":        {"run ingest serving --kafka kafka:9092 --redis redis:6379"},
	"apply":      {"apply catalog.yaml --dry-run"},
	"export":     {"export --revision 12"},
	"import":     {"import events.ndjson.gz", "import subscribers.csv --segment newsletter"},
	"explain":    {"explain sidebar country=NL segment=hiking"},
	"tail":       {"tail clicks --last 10 --follow"},
	"report":     {"report ctr --by ad,segment", "report delivery campaign=spring --by day --from 2027-01-01 --format csv"},
	"sql":        {"sql 'SELECT ad, count() FROM clicks GROUP BY ad'"},
	"rebuild":    {"rebuild redis"},
	"backup":     {"backup adloom.tar.gz"},
	"restore":    {"restore adloom.tar.gz --data restored"},
	"completion": {"completion bash >> ~/.bashrc"},
}

func addExamples(parser *kong.Kong) error {
	describe := func(lines []string) (text string) {
		for _, line := range lines {
			text += "\n\tadloom " + line
		}
		return "Examples:\n" + text
	}
	parser.Model.Help += "\n\n" + describe(examples[""])
	for _, command := range parser.Model.Children {
		if lines := examples[command.Name]; lines != nil {
			command.Detail = describe(lines)
		}
	}
	return nil
}
