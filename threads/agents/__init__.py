"""Agents and skills, which are nodes: what they hold, which come with the site, finding them."""
