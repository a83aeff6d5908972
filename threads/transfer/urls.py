from django.urls import path

from threads.transfer import api, pages

urlpatterns = [
    path("import", pages.transfer, name="transfer"),
    path("import/upload", pages.upload, name="upload-import"),
    path("import/<int:import_id>", pages.one_import, name="import"),
    path("import/<int:import_id>/upload", pages.upload),
    path("export", pages.export_account, name="export-account"),
    path("chat/<node:path>/-/export.<form>", pages.export_chat, name="export-chat"),
    path("api/v1/imports", api.Imports.as_view()),
    path("api/v1/imports/<int:import_id>", api.OneImport.as_view()),
    path("api/v1/imports/<int:import_id>/cancel", api.Cancel.as_view()),
    path("api/v1/export", api.AccountExport.as_view()),
    path("api/v1/threads/<node:path>/-/export.<form>", api.ThreadExport.as_view()),
]
