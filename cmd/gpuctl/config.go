package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gpuctl/internal/config"
	"gpuctl/internal/connect"
	"gpuctl/internal/present/settings"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "config", Short: "Create a config file, or show the current settings", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return connect.Usagef("choose a command: config init or config show")
		},
	}
	cmd.AddCommand(a.configInitCommand(), a.configShowCommand())
	return cmd
}

func (a *app) configInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "init", Short: "Create a config file that explains every setting", Args: cobra.NoArgs,
		Long: `Create ~/.config/gpuctl/config.yaml, or the file that --config names.
Every setting in it is explained and commented out.
Only you can read the file, unless it is the site-wide config.`,
		Example: "  gpuctl config init\n  sudo gpuctl config init --config " + config.SiteFile,
	}
	force := cmd.Flags().Bool("force", false, "replace the file if it exists")
	cmd.RunE = func(*cobra.Command, []string) error {
		path := a.userConfigFile()
		if path == config.SiteFile {
			path = config.ResolveYAMLPath(path) // The site may already use the other extension, and two files would be refused.
		}
		if path == "" {
			return errors.New("your home directory is unknown; name a file with --config")
		}
		err := config.WriteTemplate(path, *force)
		switch {
		case errors.Is(err, fs.ErrExist) && !*force:
			return fmt.Errorf("%s exists, and was not changed; name another file with --config, or replace it with --force", path)
		case err != nil:
			return err
		}
		notef("wrote %s; it changes nothing until you uncomment a line", path)
		return nil
	}
	return cmd
}

func (a *app) configShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show", Short: "List the current settings, and where each one comes from", Args: cobra.NoArgs,
		Long: `List the current settings, and the flag, variable or file that sets each one.
Headers and scripts are hidden, and a URL shows only its scheme, host and port.
This command does not connect to the cluster.`,
		Example: "  gpuctl config show --filter 'origin!=default'\n  gpuctl --cluster atlas config show -o json",
	}
	flags := addListingFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error { return a.runConfigShow(flags) }
	return cmd
}

func (a *app) runConfigShow(flags *reportFlags) error {
	v, err := newView(settings.Columns(), "key", flags)
	if err != nil {
		return err
	}
	cfg, err := a.connector.Config()
	if err != nil {
		return err
	}
	s := a.connector.EmptySnapshot()
	s.Site.Name = cfg.Cluster
	if !a.demo {
		notef("the site's config is %s, and yours is %s", fileNote(config.ResolveYAMLPath(config.SiteFile)), fileNote(a.userConfigFile()))
	}
	if _, err := controls(cfg); err != nil { // Only the cockpit treats this as an error.
		notef("warning: %v", err)
	}
	return v.write(s, cfg.Effective())
}

func (a *app) userConfigFile() string { return config.UserFile(a.connector.Flags["config"].Value) }

func fileNote(path string) string {
	if _, err := os.Stat(path); err != nil {
		return strings.TrimSpace(path + " (absent)")
	}
	return path
}
