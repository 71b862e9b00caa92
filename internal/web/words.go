package web

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// Words is a JSON field that takes one scalar or a list of them, each as text.
type Words []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (w *Words) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	for inList := false; ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		switch kind := token.Kind(); {
		case kind == '[' && !inList:
			inList, *w = true, Words{}
		case kind == ']':
			return nil
		case kind == '[' || kind == '{':
			return errors.New("nested value")
		case kind != 'n':
			*w = append(*w, token.String())
		}
		if !inList {
			return nil
		}
	}
}
