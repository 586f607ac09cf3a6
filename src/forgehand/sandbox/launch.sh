# Runs the command in $1 as the sandbox's first process, so that the end of this script ends all others.
# Standard input is a lifeline: it closes when forgehand stops the command, or dies.
exec 3<&0 </dev/null 2>/dev/null
export PATH="$HOME/.local/bin:$PATH"
/bin/sh -c '
    ( (read -r _ <&3; kill -9 $$) >/dev/null & )
    exec "$(command -v bash || echo /bin/sh)" -c -- "$0" 2>&1 3<&-
' "$1"
# Without a last step the shell would replace itself with the line above, and stop reaping orphans.
exit $?
