"""Short ways to keep faces, and to see what became of them."""

from tests.conftest import eventually
from tests.faces import faces, orl


def keep(client, photo, source="album", **query):
    """Returns the ids of its faces, largest first."""
    return [face["sighting_id"] for face in faces(client, photo, keep="true", source=source, **query)]


def keep_person(client, person, numbers=range(1, 11), **query):
    return [keep(client, orl(person, number), f"s{person}/{number}", **query)[0] for number in numbers]


def settled(client, route="/sightings", **query):
    """The items of a list, once nothing is pending."""
    pages = []
    eventually(
        lambda: pages.append(client.get(route, params={"limit": 1000, **query}).json()) or not pages[-1]["pending"]
    )
    return pages[-1]["items"]


def by_id(client, field, ids, **query):
    found = {item["id"]: item | {"name": (item["match"] or {}).get("name")} for item in settled(client, **query)}
    return [found[one][field] for one in ids]


def correct(client, sighting_id, person_id):
    return client.patch(f"/sightings/{sighting_id}", json={"person_id": person_id}).raise_for_status().json()
