package compose

import (
	"fmt"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of: ${enum}."`
}

// Each has the shell ask the program itself, with the line so far in COMP_LINE.
var completions = map[string]string{
	"bash": "complete -o default -C adloom adloom",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C adloom adloom",
	"fish": "complete -c adloom -a '(COMP_LINE=(commandline -cp) adloom)'",
}

func (c *completionCommand) Run() error {
	_, err := fmt.Println(completions[c.Shell])
	return err
}
