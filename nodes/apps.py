from django.apps import AppConfig
from django.urls import register_converter

from nodes.converters import NodePath


class NodesConfig(AppConfig):
    name = "nodes"

    def ready(self) -> None:
        register_converter(NodePath, "node")
