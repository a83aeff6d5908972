from django import template

from threads.page import mentions

register = template.Library()
register.filter("with_mentions", mentions.marked)
