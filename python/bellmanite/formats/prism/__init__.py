"""PRISM-language and JANI models. Storm reads them and builds their states, through stormpy."""
