from django.test import TestCase


class RoomTests(TestCase):
    def test_rooms_are_listed_by_name(self):
        rooms = self.client.get("/rooms/").json()["rooms"]
        self.assertEqual([room["name"] for room in rooms], ["Attic", "Library"])

    def test_usage_is_the_mean_share_of_seats(self):
        self.assertEqual(self.client.get("/rooms/1/usage/").json()["percent_full"], 62)

    def test_a_booking_needs_guests(self):
        answer = self.client.post("/rooms/1/bookings/", {"day": "2024-05-01", "guests": 0})
        self.assertEqual(answer.status_code, 400)

    def test_bookings_are_filtered_by_day(self):
        bookings = self.client.get("/bookings/?day=2024-03-02").json()["bookings"]
        self.assertEqual([booking["guests"] for booking in bookings], [9])
