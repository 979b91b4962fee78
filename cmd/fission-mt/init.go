package main

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/starter"
)

func (a *app) initCommand() *cobra.Command {
	var chosen starter.Starter
	var private bool
	command := &cobra.Command{
		Use:   "init [FOLDER] --language LANGUAGE",
		Short: "Start a project with one function",
		Long: `Write fission.yaml and a function that deploys as it is. No file is overwritten.

In a new or empty folder the function is public, so that its URL works in a browser. Otherwise it is private.`,
		Example: "  fission-mt init greet --language python",
		Args:    arguments(0, 1),
		RunE: a.action(func(_ context.Context, args []string) error {
			folder := filepath.Clean(strings.Join(args, ""))
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(a.folder, folder)
			}
			chosen.Name, chosen.Public = cmp.Or(chosen.Name, starter.NameFor(folder)), !private
			return a.initProject(folder, chosen)
		}),
	}
	command.Flags().StringVarP(&chosen.Language, "language", "l", "", "the function's `language`: "+strings.Join(starter.Languages, ", "))
	command.Flags().StringVar(&chosen.Name, "name", "", "the `name` of the function, and with a random suffix of the project; by default the folder's")
	command.Flags().BoolVar(&private, "private", false, "let only those with a token of your tenant call the function")
	completeFlag(command, "language", starter.Languages...)
	return command
}

func (a *app) initProject(folder string, chosen starter.Starter) error {
	result, err := chosen.Write(folder)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.term.JSON(result)
	}
	for _, path := range result.Created {
		a.term.Printf("Created %s", path)
	}
	for _, path := range result.Kept {
		a.term.Printf("Kept %s, which was there already", path)
	}
	if result.Public {
		a.term.Notef("The function %s will be public: anyone who has its URL can call it. %s says so, under access.", result.Name, project.FileName)
	} else {
		a.term.Notef("The function %s will be private: a call takes your token. %s says so, under access.", result.Name, project.FileName)
	}
	if folder == "." {
		a.term.Notef("Next: fission-mt deploy")
	} else {
		a.term.Notef("Next: fission-mt deploy, in the folder %s", folder)
	}
	return nil
}
