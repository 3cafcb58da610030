package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// countedValue counts how often its flag was given.
type countedValue struct {
	pflag.Value
	count int
}

func (v *countedValue) Set(text string) error {
	v.count++
	return v.Value.Set(text)
}

// refuseRepeatedFlags refuses a second value for a flag that takes one, where pflag would silently use the last.
// It does so after parsing, since completion parses a command line twice.
func refuseRepeatedFlags(root *cobra.Command) {
	countFlags(root)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if value, ok := flag.Value.(*countedValue); ok && value.count > 1 {
				err = fmt.Errorf("--%s is given %d times, and takes one value", flag.Name, value.count)
			}
		})
		return err
	}
}

func countFlags(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, isList := flag.Value.(pflag.SliceValue); !isList {
			flag.Value = &countedValue{Value: flag.Value}
		}
	})
	for _, child := range cmd.Commands() {
		countFlags(child)
	}
}
