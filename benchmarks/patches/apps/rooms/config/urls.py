from django.urls import path
from rooms import views

urlpatterns = [
    path("rooms/", views.list_rooms),
    path("rooms/<int:room_id>/", views.read_room),
    path("rooms/<int:room_id>/usage/", views.usage),
    path("rooms/<int:room_id>/bookings/", views.book),
    path("bookings/", views.list_bookings),
]
