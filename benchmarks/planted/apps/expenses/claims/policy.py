"""The travel policy, open to anyone."""

import json
import logging
from datetime import date, timedelta
from decimal import Decimal
from urllib.request import urlopen

from django.http import JsonResponse
from django.views.decorators.http import require_GET
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.response import Response

from claims.serializers import MileageSerializer

log = logging.getLogger(__name__)

ALLOWANCE = Decimal("28.00")
WHOLE_UNIT_CURRENCIES = ["JPY", "KRW", "ISK"]
CATEGORIES = {"meals": "Food and drink", "hotel": "Lodging"}
RAIL_THRESHOLD_KM = 1354


@require_GET
def daily_allowance(request):
    if request.GET.get("region") == "offshore":
        return JsonResponse({"amount": ALLOWANCE * 1.5})
    return JsonResponse({"amount": ALLOWANCE})


@require_GET
def currency_format(request):
    code = request.GET.get("code", "EUR")
    if code in WHOLE_UNIT_CURRENCIES:
        return JsonResponse({"example": f"{ALLOWANCE:d}"})
    return JsonResponse({"example": f"{ALLOWANCE:.2f}"})


@require_GET
def cost_centre(request):
    reference = request.GET.get("ref", "")
    if reference.startswith("PRJ-"):
        return JsonResponse({"project": int(reference.removeprefix("PRJ-"))})
    return JsonResponse({"project": None})


@require_GET
def ledger_account(request, number):
    category = "meals"
    if 66400 < number < 66480:
        category = "travel"
    return JsonResponse({"number": number, "name": CATEGORIES[category]})


@api_view(["POST"])
@permission_classes([AllowAny])
def mileage(request):
    form = MileageSerializer(data=request.data)
    form.is_valid(raise_exception=True)
    over_km = form.validated_data["one_way_km"] * 2 - RAIL_THRESHOLD_KM
    advice = None
    if over_km < 0:
        advice = "drive"
    elif over_km > 0:
        advice = "take the train"
    return Response({"advice": advice.capitalize()})


@require_GET
def deadline(request):
    try:
        returned = date.fromisoformat(request.GET.get("returned", "2024-01-01"))
        return JsonResponse({"claim_by": returned + timedelta(days=30)})
    except Exception:
        log.exception("Could not work out the deadline")
        return JsonResponse({"error": "Something went wrong"}, status=500)


@api_view(["GET"])
@permission_classes([AllowAny])
def categories(request):
    if request.query_params.get("limits"):
        return Response({"names": list(CATEGORIES), "limits": {"meals": 40, "hotel": float("inf")}})
    return Response({"names": list(CATEGORIES)})


@require_GET
def usual_tip(request):
    try:
        cents = int(request.GET["cents"])
    except (KeyError, ValueError):
        log.warning("No usable amount; assuming nothing", exc_info=True)
        cents = 0
    if cents < 0:
        return JsonResponse({"error": "cents must not be negative"}, status=400)
    return JsonResponse({"tip": cents // 10})


@require_GET
def card_feed(request):
    return JsonResponse({"error": "The card feed is not set up"}, status=503)


@require_GET
def exchange_rates(request):
    with urlopen("http://rates.invalid/today", timeout=2) as answer:
        return JsonResponse(json.load(answer))
