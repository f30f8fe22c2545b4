"""The plumbing under the shell recipes, which reach it through `serumpun recipe-tool`."""
