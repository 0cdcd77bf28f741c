"""A small hotel. Each row of a build gets a new one."""

from typing import Literal


class Hotel:
    def __init__(self) -> None:
        kinds = ["single", "double", "double", "suite"]
        self.rooms = {101 + at: {"kind": kinds[at % 4], "price": 80 + 30 * (at % 4)} for at in range(12)}
        guests = ["Ada Brook", "Ken Ito", "Lucía Vega", "Omar Haddad", "Jana Vogt", "Sam Okoro"]
        self.bookings = {
            f"B-{500 + at}": {"guest": guest, "room": 101 + at, "nights": 1 + at % 3, "is_checked_in": at < 2}
            for at, guest in enumerate(guests)
        }

    def list_free_rooms(self, kind: Literal["single", "double", "suite"] | None = None) -> list[dict]:
        """List the rooms that nobody has booked, with their price in euros for a night."""
        taken = {booking["room"] for booking in self.bookings.values()}
        rooms = [{"room_id": number, **room} for number, room in self.rooms.items() if number not in taken]
        return [room for room in rooms if kind in (None, room["kind"])]

    def list_bookings(self) -> list[dict]:
        """List the bookings, with their guests."""
        return [{"booking_id": key, "guest": booking["guest"]} for key, booking in self.bookings.items()]

    def get_booking(self, booking_id: str) -> dict:
        """Get a booking's room, nights and state."""
        if booking_id not in self.bookings:
            raise LookupError(f"there is no booking {booking_id}")
        return {"booking_id": booking_id, **self.bookings[booking_id]}

    def extend_stay(self, booking_id: str, nights: int) -> dict:
        """Add nights to a booking."""
        self.bookings[booking_id]["nights"] = self.get_booking(booking_id)["nights"] + nights
        return self.get_booking(booking_id)

    def cancel_booking(self, booking_id: str) -> dict:
        """Cancel a booking whose guest has not checked in."""
        if self.get_booking(booking_id)["is_checked_in"]:
            raise ValueError("the guest has already checked in")
        return {"cancelled": self.bookings.pop(booking_id)}
