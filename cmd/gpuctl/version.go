package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gpuctl/internal/version"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println("gpuctl version", version.Full()) },
	}
}
