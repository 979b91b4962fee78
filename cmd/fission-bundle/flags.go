package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/role"
)

// flags holds the command line, whose names are upstream's.
type flags struct {
	version bool
	role    role.Role
	// port is the value of the role's flag, if that takes one.
	port               port
	routerInternalPort port

	executorURL, routerURL, storageURL string
	storageType                        string
}

type port int

func (p *port) Set(text string) error {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > math.MaxUint16 {
		return errors.New("a port is a number from 1 to 65535")
	}
	*p = port(number)
	return nil
}

func (p *port) String() string { return strconv.Itoa(int(*p)) }

func (p *port) addr() string { return ":" + p.String() }

// parseFlags reads the command line. For --help it writes the usage to help, and returns [flag.ErrHelp].
func parseFlags(args []string, help io.Writer) (flags, error) {
	f := flags{routerInternalPort: 8889}
	set := flag.NewFlagSet("fission-bundle", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.BoolVar(&f.version, "version", false, "print the version")
	set.Var(&f.routerInternalPort, "routerInternalPort", "the router's `port` for signed calls")
	set.StringVar(&f.executorURL, "executorUrl", "http://executor.fission", "where the router and the console find the executor")
	set.StringVar(&f.routerURL, "routerUrl", "http://router-internal.fission:8889",
		"the router's internal listener, unless ROUTER_INTERNAL_URL is set")
	set.StringVar(&f.storageURL, "storageSvcUrl", "http://storagesvc.fission", "where builds and large code are stored")
	set.StringVar(&f.storageType, "storageType", "local", "where the storage service keeps archives: local or s3")

	var chosen, all []string
	for _, candidate := range role.All() {
		all = append(all, "--"+candidate.Flag)
		choose := func() {
			f.role = candidate
			chosen = append(chosen, "--"+candidate.Flag)
		}
		if strings.HasSuffix(candidate.Flag, "Port") {
			set.Func(candidate.Flag, "run the role "+candidate.Name+" on this `port`", func(text string) error {
				choose()
				return f.port.Set(text)
			})
			continue
		}
		set.BoolFunc(candidate.Flag, "run the role "+candidate.Name, func(text string) error {
			wanted, err := strconv.ParseBool(text)
			if wanted {
				choose()
			}
			return err
		})
	}
	var refusal error
	for name, instead := range replacedRoles() {
		set.BoolFunc(name, "not in Fission MT: "+instead, func(string) error {
			refusal = fmt.Errorf("--%s is not in Fission MT: %s", name, instead)
			return nil
		})
	}

	switch err := set.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		set.SetOutput(help)
		set.Usage()
		return f, err
	case err != nil:
		return f, err
	case refusal != nil:
		return f, refusal
	case set.NArg() > 0:
		return f, fmt.Errorf("unexpected argument %q", set.Arg(0))
	case len(chosen) > 1:
		return f, fmt.Errorf("a process runs one role, but got %s", strings.Join(chosen, " and "))
	case len(chosen) == 0 && !f.version:
		return f, fmt.Errorf("choose a role with one of %s", strings.Join(all, ", "))
	}
	return f, nil
}

// replacedRoles maps the flags of upstream's other roles to what takes their place.
func replacedRoles() map[string]string {
	return map[string]string{
		"tenantController": "the executor provisions each namespace that is labelled fission.io/managed=true",
		"seedTenants":      "list static namespaces in FISSION_RESOURCE_NAMESPACES, and label the others fission.io/managed=true",
		"logger":           "have the cluster's log agent collect the pods' logs",
	}
}
