"""The command that sets up shell completion."""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and paths.

    \b
    bash  eval "$(memaudit completion bash)"     in ~/.bashrc
    zsh   eval "$(memaudit completion zsh)"      in ~/.zshrc, after compinit
    fish  memaudit completion fish | source      in ~/.config/fish/config.fish
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(ctx.find_root().command, {}, "memaudit", "_MEMAUDIT_COMPLETE").source())
