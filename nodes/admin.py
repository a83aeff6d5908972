from django.contrib import admin

from nodes.models import Subgroup


@admin.register(Subgroup)
class SubgroupAdmin(admin.ModelAdmin[Subgroup]):
    list_display = ["group", "member"]
    list_select_related = ["group", "member"]
