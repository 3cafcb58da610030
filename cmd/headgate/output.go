package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/gateway/audit"
)

// outputFlag is the format in which a command prints its result.
type outputFlag string

func (f *outputFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP((*string)(f), "output", "o", "text", "the `format`: text or json")
}

func (f outputFlag) check() error {
	if f != "text" && f != "json" {
		return fmt.Errorf("there is no output format %q; use text or json", f)
	}
	return nil
}

// printAs prints a response as JSON, or as text through show.
func printAs[Response proto.Message](cmd *cobra.Command, format outputFlag, response Response, show func(io.Writer, Response)) error {
	var text bytes.Buffer
	if format == "text" {
		show(&text, response)
	} else if err := writeJSON(&text, response); err != nil {
		return err
	}
	_, err := text.WriteTo(cmd.OutOrStdout())
	return err
}

// writeJSON does its own indenting, since protojson's spacing changes from build to build.
func writeJSON(text *bytes.Buffer, response proto.Message) error {
	line, err := jsonLine(response)
	if err != nil {
		return err
	}
	return json.Indent(text, line, "", "  ")
}

// jsonLine is safe on a terminal, whatever a client has put into the message.
func jsonLine(message proto.Message) ([]byte, error) {
	spaced, err := admin.Marshal(message)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, spaced); err != nil {
		return nil, err
	}
	return append(audit.AppendPrintable(nil, compact.Bytes()), '\n'), nil
}
