from django import template

from threads.page import sidebar

register = template.Library()
register.simple_tag(sidebar.shelves, name="shelves")
register.simple_tag(sidebar.unread, name="unread_chats")
