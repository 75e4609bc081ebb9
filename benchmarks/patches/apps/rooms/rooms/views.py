from datetime import date

from django import forms
from django.db.models import Avg
from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET, require_POST

from rooms.models import Booking, Room


class BookingForm(forms.Form):
    day = forms.DateField()
    guests = forms.IntegerField(min_value=1, max_value=500)


def shown(room):
    return {"id": room.id, "name": room.name, "seats": room.seats}


@require_GET
def list_rooms(request):
    rooms = Room.objects.order_by(request.GET.get("sort", "name"))
    return JsonResponse({"rooms": [shown(room) for room in rooms]})


@require_GET
def read_room(request, room_id):
    room = Room.objects.get(id=room_id)
    return JsonResponse(shown(room))


@require_GET
def usage(request, room_id):
    room = get_object_or_404(Room, id=room_id)
    guests = room.booking_set.aggregate(mean=Avg("guests"))["mean"]
    return JsonResponse({"room": room.id, "percent_full": round(100 * guests / room.seats)})


@require_POST
def book(request, room_id):
    room = get_object_or_404(Room, id=room_id)
    form = BookingForm(request.POST)
    if not form.is_valid():
        return JsonResponse(form.errors, status=400)
    booking = Booking.objects.create(room=room, **form.cleaned_data)
    return JsonResponse({"id": booking.id, "day": booking.day}, status=201)


@require_GET
def list_bookings(request):
    bookings = Booking.objects.order_by("id")
    if "day" in request.GET:
        bookings = bookings.filter(day=date.fromisoformat(request.GET["day"]))
    return JsonResponse({"bookings": list(bookings.values("id", "room", "day", "guests"))})
