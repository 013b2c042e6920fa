package protocol

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Message is a pointer to one of this package's message types. On the wire it is
// a verb, a space and a JSON object.
type Message interface{ verb() string }

var messageTypes = indexByVerb(
	&Challenge{}, &Hello{}, &Welcome{}, &Ping{}, &Pong{}, &Error{},
	&Announce{}, &Stats{}, &Want{}, &Check{}, &Start{}, &Suspend{}, &Restart{}, &End{}, &Offset{},
	&Neighbors{}, &Present{}, &Load{}, &Live{}, &Audience{}, &Lines{}, &Recall{},
	&Receipt{}, &Probe{}, &Echo{}, &Signal{}, &Answer{},
	&Rulings{}, &Hide{}, &Links{}, &Linked{}, &Rules{}, &Condition{}, &Lost{}, &List{}, &Files{},
	&Mirrors{}, &Peers{}, &Summary{}, &IHave{}, &SendMe{}, &Relay{}, &Dial{}, &Pulses{},
	&Terms{}, &Owed{}, &Safe{},
)

func indexByVerb(messages ...Message) map[string]reflect.Type {
	types := make(map[string]reflect.Type, len(messages))
	for _, m := range messages {
		types[m.verb()] = reflect.TypeOf(m).Elem()
	}
	return types
}

func (*Error) verb() string { return "ERROR" }

// Encode returns the wire form of m.
func Encode(m Message) ([]byte, error) {
	out := bytes.NewBufferString(m.verb() + " ")
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(m); err != nil {
		return nil, err
	}
	if out.Len() > MaxMessageBytes {
		return nil, Errorf(CodeTooLarge, "%s is larger than %d bytes", m.verb(), MaxMessageBytes)
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

// Decode reads what Encode wrote. For a verb of a later release it returns
// neither a message nor an error.
func Decode(data []byte) (Message, error) {
	verb, body, _ := bytes.Cut(data, []byte(" "))
	return decode(string(verb), body)
}

func decode(verb string, body []byte) (Message, error) {
	typ, known := messageTypes[verb]
	if !known {
		return nil, nil
	}
	m := reflect.New(typ).Interface().(Message)
	if err := json.Unmarshal(body, m); err != nil {
		if CodeOf(err) != "" {
			return nil, err
		}
		return nil, Errorf(CodeBadMessage, "malformed %s: %v", verb, err)
	}
	return m, nil
}
