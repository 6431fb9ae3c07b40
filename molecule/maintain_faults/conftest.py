from maintain.fixtures import maintenance, three_nodes  # noqa: F401
