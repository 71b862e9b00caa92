package catalogfile

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/adloom/adloom/topics/catalog"
	"github.com/adloom/adloom/topics/pb"
	"github.com/adloom/adloom/topics/targeting"
)

type object = map[string]any

// OpenAPI describes the catalog's routes.
func OpenAPI() map[string]any {
	names := object{"type": "array", "items": object{"type": "string"}, "description": "Each as kind/id."}
	integer, text := object{"type": "integer"}, object{"type": "string"}
	schemas := object{
		"Outcome": properties(object{"revision": integer, "created": names, "updated": names, "deleted": names}),
		"History": properties(object{"revisions": object{"type": "array", "items": object{
			"allOf": []object{reference("Outcome"), properties(object{"time": text, "cause": text})},
		}}}),
		"Problem": properties(object{"title": text, "status": integer, "detail": text, "errors": object{
			"type": "array", "items": properties(object{"line": integer, "field": text, "rule": text}),
		}}),
	}
	describe(new(pb.Catalog).ProtoReflect().Descriptor(), schemas)

	revision := parameter("query", "revision", "integer", "A revision of the catalog.")
	limit := parameter("query", "limit", "integer", "The most entries to list.")
	editing := []object{
		parameter("header", "If-Match", "string", "The ETag that was read. If it has changed, the answer is 412."),
		parameter("query", "dry_run", "boolean", "Check, but change nothing."),
	}
	paths := object{
		"/v1/catalog": object{
			"get": operation("Read the catalog", "", "Catalog", revision),
			"put": operation("Replace the catalog", "Catalog", "Outcome", editing...),
		},
		"/v1/catalog/history":  object{"get": operation("List revisions", "", "History", revision, limit)},
		"/v1/catalog/rollback": object{"post": operation("Restore a revision", "", "Outcome", append(editing, revision)...)},
	}
	for _, kind := range catalog.Kinds {
		name := string(kind.Field().Message().Name())
		after := parameter("query", "after", "string", "The last id of the previous page.")
		paths["/v1/catalog/"+string(kind)] = object{"get": operation("List "+string(kind), "", "Catalog", after, limit)}
		put := operation("Put "+name, name, name, editing...)
		put["responses"].(object)["201"] = response("Created", "application/json", name)
		patch := operation("Patch "+name, "", name, editing...)
		patch["requestBody"] = object{"required": true, "content": object{"application/merge-patch+json": object{"schema": object{"type": "object"}}}}
		paths["/v1/catalog/"+string(kind)+"/{id}"] = object{
			"parameters": []object{parameter("path", "id", "string", "The resource's id.")},
			"get":        operation("Read "+name, "", name),
			"put":        put,
			"patch":      patch,
			"delete":     operation("Delete "+name, "", "Outcome", editing...),
		}
	}
	return object{
		"openapi": "3.0.3", "info": object{"title": "Adloom catalog API", "version": "1"}, "paths": paths,
		"security":   []object{{"token": []string{}}},
		"components": object{"schemas": schemas, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	}
}

func properties(fields object) object { return object{"type": "object", "properties": fields} }

func reference(name string) object { return object{"$ref": "#/components/schemas/" + name} }

func parameter(in, name, kind, description string) object {
	return object{"in": in, "name": name, "required": in == "path", "description": description, "schema": object{"type": kind}}
}

func response(description, media, schema string) object {
	return object{"description": description, "content": object{media: object{"schema": reference(schema)}}}
}

func operation(summary, takes, gives string, parameters ...object) object {
	described := object{
		"summary": summary, "operationId": strings.ToLower(strings.ReplaceAll(summary, " ", "_")), "parameters": parameters,
		"responses": object{
			"200":     response("Done", "application/json", gives),
			"default": response("Refused", "application/problem+json", "Problem"),
		},
	}
	if takes != "" {
		body := object{"schema": reference(takes)}
		described["requestBody"] = object{"required": true, "content": object{"application/json": body, "application/yaml": body}}
	}
	return described
}

// describe adds a message's schema, and those of the messages in it, and returns a reference to it.
func describe(message protoreflect.MessageDescriptor, schemas object) object {
	name := string(message.Name())
	if schemas[name] != nil {
		return reference(name)
	}
	fields := object{}
	schema := object{"type": "object", "description": pb.Comment(message), "properties": fields, "additionalProperties": false}
	schemas[name] = schema
	var required []string
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if field.IsMap() {
			condition := describe(field.MapValue().Message(), schemas)
			schema["additionalProperties"] = condition
			for _, dimension := range append(targeting.Names(), targeting.Daypart) {
				fields[dimension] = condition
			}
			continue
		}
		fields[string(field.Name())] = describeField(field, schemas)
		if pb.RuleOf(field).Required {
			required = append(required, string(field.Name()))
			schema["required"] = required
		}
	}
	return reference(name)
}

func describeField(field protoreflect.FieldDescriptor, schemas object) object {
	rule, schema := pb.RuleOf(field), object{"type": "string"}
	switch {
	case field.Message() != nil:
		schema = object{"allOf": []object{describe(field.Message(), schemas)}}
	case field.Kind() == protoreflect.BoolKind:
		schema["type"] = "boolean"
	case rule.Format == pb.Format_FORMAT_MONEY:
		schema = object{"type": "number", "minimum": 0}
	case rule.OneOf != nil:
		schema["enum"] = rule.OneOf
	case rule.Format != pb.Format_FORMAT_UNSPECIFIED:
		schema["format"] = strings.ToLower(strings.TrimPrefix(rule.Format.String(), "FORMAT_"))
	case field.Kind() == protoreflect.Int64Kind:
		schema = object{"type": "integer", "minimum": 1, "maximum": cmp.Or(rule.Max, 1e15)}
	default:
		schema["maxLength"] = rule.Max
	}
	if field.IsList() {
		schema = object{"type": "array", "items": schema}
		if rule.MaxItems > 0 {
			schema["maxItems"] = rule.MaxItems
		}
	}
	schema["description"] = pb.Comment(field)
	return schema
}
