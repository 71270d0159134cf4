from django.apps import AppConfig
from django.db.models.signals import post_migrate


class DispatchModesConfig(AppConfig):
    name = "paceline_server.dispatch_modes"
    verbose_name = "Dispatch"

    def ready(self) -> None:
        from paceline_server.dispatch_modes.presets import install_presets

        post_migrate.connect(install_presets, sender=self)
