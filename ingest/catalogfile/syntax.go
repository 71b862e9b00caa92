package catalogfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/adloom/adloom/topics/spelling"
)

const (
	maxDepth = 32
	// maxExpanded bounds a document with its aliases written out, counting nodeBytes for each node.
	maxExpanded = 512 << 20
	nodeBytes   = 32
)

var errTooDeep = fmt.Errorf("nests deeper than %d levels", maxDepth)

// parse reads JSON with a JSON parser, because YAML parsers refuse its surrogate pairs.
func parse(text []byte) (root *yaml.Node, faults spelling.Faults) {
	var err error
	if plain := bytes.TrimPrefix(text, []byte("\uFEFF")); jsontext.Value(plain).IsValid(jsontext.AllowDuplicateNames(true)) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(plain), jsontext.AllowDuplicateNames(true))
		root, err = (&jsonTree{decoder: decoder, text: plain, line: 1}).node()
	} else {
		root, err = parseYAML(text)
	}
	if err == nil && root.Kind != yaml.MappingNode {
		err = errors.New("must be a mapping; an empty catalog is {}")
	}
	faults.Check("document", err)
	return root, faults
}

func parseYAML(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	root := mapping()
	root.Kind = 0
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			_, err := expandedSize(root, 0, map[*yaml.Node]int{})
			return root, err
		case err != nil:
			return nil, fmt.Errorf("is neither JSON nor YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(document.Content[0]):
		case root.Kind != 0:
			return nil, fmt.Errorf("must be one YAML document, but another starts on line %d", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// expandedSize measures each anchor once. An anchor that holds itself runs into the depth limit.
func expandedSize(node *yaml.Node, depth int, anchors map[*yaml.Node]int) (int, error) {
	node = resolve(node)
	if node.Anchor != "" && anchors[node] > 0 {
		return anchors[node], nil
	}
	if depth > maxDepth {
		return 0, errTooDeep
	}
	size := nodeBytes + len(node.Value)
	for _, child := range node.Content {
		more, err := expandedSize(child, depth+1, anchors)
		if err != nil {
			return 0, err
		}
		if size += more; size > maxExpanded {
			return 0, fmt.Errorf("is larger than %d MB with its aliases written out", maxExpanded>>20)
		}
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size, nil
}

type jsonTree struct {
	decoder *jsontext.Decoder
	text    []byte
	line    int
	counted int64
}

func (t *jsonTree) node() (*yaml.Node, error) {
	token, err := t.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	t.line += bytes.Count(t.text[t.counted:t.decoder.InputOffset()], []byte("\n"))
	t.counted = t.decoder.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: t.line}
	switch token.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
		node.Kind = yaml.SequenceNode
	case 'n':
		node.Tag = "!!null"
		return node, nil
	default:
		node.Value = token.String()
		return node, nil
	}
	if t.decoder.StackDepth() > maxDepth {
		return nil, errTooDeep
	}
	for next := t.decoder.PeekKind(); next != '}' && next != ']'; next = t.decoder.PeekKind() {
		child, err := t.node()
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = t.decoder.ReadToken()
	return node, err
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// elements lists a sequence's nodes. Anything else is a list of one.
func elements(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// pairs yields a mapping's keys and values, then those that its merge keys (<<) add.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			return
		}
		var merged []*yaml.Node
		for i := 0; i < len(node.Content); i += 2 {
			key, value := resolve(node.Content[i]), resolve(node.Content[i+1])
			if key.Tag == "!!merge" {
				merged = append(merged, elements(value)...)
			} else if !yield(key, value) {
				return
			}
		}
		if merged != nil {
			inherited(node, merged, yield)
		}
	}
}

func inherited(node *yaml.Node, merged []*yaml.Node, yield func(key, value *yaml.Node) bool) {
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		seen[node.Content[i].Value] = true
	}
	for _, parent := range merged {
		for key, value := range pairs(resolve(parent)) {
			if !seen[key.Value] && !yield(key, value) {
				return
			}
			seen[key.Value] = true
		}
	}
}

func valueOf(node *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(node) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

func scalar(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}
