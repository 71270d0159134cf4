import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.html import strip_tags

from paceline.spec.recipes import PRESETS, Recipe
from paceline_server.dispatch_modes.models import DispatchMode, DispatchProfile
from paceline_server.dispatch_modes.presets import install_presets

MODES = "/admin/dispatch_modes/dispatchmode/"
PROFILES = "/admin/dispatch_modes/dispatchprofile/"
RECIPE = Recipe().model_dump(exclude_none=True)


@pytest.fixture
def admin(client, owner):
    client.force_login(owner)
    return client


def mode(name):
    return DispatchMode.objects.get(name=name)


def profile(name):
    return DispatchProfile.objects.get(name=name)


def edit_profile(admin, old_name, update, **fields):
    edited = profile(old_name)
    form = {"name": old_name, "bindings-TOTAL_FORMS": 1, "bindings-INITIAL_FORMS": 1}
    binding = {"id": edited.bindings.get(method="update").pk, "method": "update", "mode": mode(update).pk}
    form |= {f"bindings-0-{key}": value for key, value in binding.items()}
    return admin.post(f"{PROFILES}{edited.pk}/change/", form | fields)


def history():
    return [(entry.object_repr, entry.get_change_message()) for entry in LogEntry.objects.order_by("pk")]


def preview(client, recipe=None, **sample):
    sample = {"world_size": 2, "rows": 100, "group_size": 1} | sample
    return client.post(f"{MODES}preview/", RECIPE | (recipe or {}) | {f"sample-{key}": sample[key] for key in sample})


def ranks(response):
    """Return the text of each rank's row, for this mode and then for the default recipe."""
    return [" ".join(strip_tags(row).split()) for row in re.findall(r"<tr>\s*<td>.*?</tr>", response.text, re.DOTALL)]


def test_a_new_server_has_the_presets_and_a_deleted_one_stays_deleted(db):
    assert {name: found.recipes.update for name, found in DispatchProfile.snapshots().items()} == PRESETS | {
        "standard": PRESETS["default"]
    }
    profile("padded").delete()
    install_presets()
    assert "padded" not in DispatchProfile.snapshots()


def test_modes_and_profiles_are_paged_and_read_only(api, client):
    DispatchMode.objects.bulk_create(DispatchMode(name=f"mode-{number}") for number in range(50))
    first = api.get("/api/v1/dispatch-modes/").json()
    assert {one["name"] for one in api.get(first["next"]).json()["results"]} == PRESETS.keys()
    profiles = {one["name"]: one for one in api.get("/api/v1/dispatch-profiles/").json()["results"]}
    assert profiles["balanced"]["modes"]["update"]["balance_by"] == "tokens_squared"
    assert [name for name in profiles if profiles[name]["is_default"]] == ["standard"]
    for url in ("/api/v1/dispatch-modes/", "/api/v1/dispatch-profiles/"):
        assert (api.post(url, {"name": "new"}).status_code, client.get(url).status_code) == (405, 401)


@pytest.mark.parametrize(
    ("values", "field", "words"),
    [
        ({"remainder": "pad", "keep_together": "group"}, "remainder", "would change the group"),
        ({"micro_batch_tokens": 0}, "micro_batch_tokens", "greater than or equal to 1"),
        ({"timeout": -1}, "timeout", "greater than 0"),
        ({"split": "random"}, "split", "valid choice"),
    ],
)
def test_a_bad_recipe_is_refused_beside_its_field(admin, values, field, words):
    errors = admin.post(f"{MODES}add/", RECIPE | {"name": "new"} | values).context["adminform"].form.errors
    assert errors.keys() == {field}
    assert words in errors[field][0]


def test_the_history_has_old_and_new_values(admin):
    admin.post(f"{MODES}{mode('padded').pk}/change/", RECIPE | {"name": "padded", "micro_batch_tokens": 512})
    edit_profile(admin, "padded", update="balanced")
    assert history() == [
        ("padded", "Changed remainder from “pad” to “uneven”. Changed micro-batch tokens from nothing to “512”."),
        ("padded", "Changed mode for update from “padded” to “balanced”."),
    ]


def test_a_new_default_takes_over_from_the_old_one(admin):
    edit_profile(admin, "balanced", update="balanced", is_default="on")
    assert DispatchProfile.objects.get(is_default=True).name == "balanced"
    assert history() == [
        ("standard", "Changed default from yes to no."),
        ("balanced", "Changed default from no to yes."),
    ]


def test_the_default_cannot_be_unset_deleted_or_shadowed(admin):
    default = profile("standard")
    assert edit_profile(admin, "standard", update="default").status_code == 302
    assert admin.post(f"{PROFILES}{default.pk}/delete/", {"post": "yes"}).status_code == 403
    everything = {"action": "delete_selected", "_selected_action": [default.pk], "post": "yes"}
    assert admin.post(PROFILES, everything).status_code == 403
    assert "Pick another name" in edit_profile(admin, "padded", update="padded", name="default").text
    default.is_default = False
    with pytest.raises(ValidationError, match="must be a default"):
        default.save()
    with pytest.raises(ValidationError, match="must be a default"), transaction.atomic():
        DispatchProfile.objects.all().delete()
    assert profile("standard").is_default


def test_a_mode_can_be_deleted_only_once_no_profile_uses_it(admin):
    url = f"{MODES}{mode('padded').pk}/delete/"
    assert "update in profile padded" in admin.post(url, {"post": "yes"}).text
    admin.post(f"{PROFILES}{profile('padded').pk}/delete/", {"post": "yes"})
    admin.post(url, {"post": "yes"})
    assert not DispatchMode.objects.filter(name="padded").exists()


@pytest.mark.parametrize(
    ("recipe", "sample", "expected", "excess"),
    [
        ({"split": "balanced", "balance_by": "tokens"}, {}, ["0 1 10", "1 4 10"], "+0.0%"),
        ({"remainder": "pad"}, {}, ["0 3 17", "1 2 +1 3"], "+70.0%"),
        ({"split": "round_robin", "keep_together": "group"}, {"group_size": 2}, ["0 3 15", "1 2 5"], "+50.0%"),
    ],
)
def test_the_preview_draws_unsaved_values_beside_the_default_recipe(admin, recipe, sample, expected, excess):
    response = preview(admin, recipe, lengths="10, 4 3 2 1", **sample)
    assert ranks(response) == [*expected, "0 1 10", "1 4 10"]
    assert excess in response.text  # The heaviest rank against a mean of 10.


def test_the_preview_draws_the_largest_sample(admin):
    response = preview(admin, {"micro_batch_tokens": 1}, rows=4096, world_size=64)
    rows = [int(row.split()[1]) for row in ranks(response)]
    assert (rows[:64], len(rows), sum(rows[64:])) == ([64] * 64, 128, 4096)


@pytest.mark.parametrize(
    ("recipe", "sample", "words"),
    [
        ({"remainder": "error"}, {"rows": 3}, "3 rows fall on 2 ranks"),
        ({"remainder": "pad", "keep_together": "episode"}, {}, "would change the episode"),
        ({}, {"world_size": 65}, "less than or equal to 64"),
        ({}, {"lengths": "1 " * 5000}, "at most 4,096"),
        ({}, {"lengths": "1 <i>"}, "“&lt;i&gt;” is not a whole number"),
        ({}, {"lengths": "9" * 5000}, "is not a whole number"),
    ],
)
def test_the_preview_says_what_it_cannot_draw(admin, recipe, sample, words):
    assert words in preview(admin, recipe, **sample).text


def test_the_preview_is_for_those_who_may_edit_modes(member):
    assert preview(member).status_code == 302
    User.objects.update(is_staff=True)
    assert preview(member).status_code == 403
    User.objects.get().user_permissions.add(Permission.objects.get(codename="change_dispatchmode"))
    assert len(ranks(preview(member))) == 4
