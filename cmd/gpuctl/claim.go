package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
)

func (a *app) claimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "claim FINDING|NODE", Short: "Tell the team that you are working on a finding or a node", Args: cobra.ExactArgs(1),
		Example: "  gpuctl claim gpu-lost/gpu0012\n  gpuctl claim gpu0012 --note 'ticket 4411'",
	}
	note := cmd.Flags().String("note", "", "a `TEXT` that tells your team what you are doing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.runClaim(cmd.Context(), cluster.ClaimRequest{Subject: args[0], Note: *note})
	}
	return cmd
}

func (a *app) unclaimCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unclaim FINDING|NODE", Short: "Remove the claim on a finding or a node", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runClaim(cmd.Context(), cluster.ClaimRequest{Subject: args[0], GiveUp: true})
		},
	}
}

func (a *app) runClaim(ctx context.Context, req cluster.ClaimRequest) error {
	done, err := a.connector.Claim(ctx, req)
	if err != nil {
		return err
	}
	notef("%s", done)
	return nil
}

func (a *app) noteCommand() *cobra.Command {
	return &cobra.Command{
		Use: "note NODE TEXT", Short: "Write a note on a node, for the team", Args: cobra.MinimumNArgs(2),
		Example: "  gpuctl note gpu0012 'reseated GPU 0; replace the riser if it fails again'",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runNote(cmd.Context(), args[0], strings.Join(args[1:], " "))
		},
	}
}

func (a *app) runNote(ctx context.Context, node, text string) error {
	if strings.TrimSpace(text) == "" {
		return connect.Usagef("the note is empty")
	}
	if err := a.connector.AddNote(ctx, node, text); err != nil {
		return err
	}
	notef("The note on %s is saved in the journal.", node)
	return nil
}
