import json

import django_filters.rest_framework as filters
import ninja
import stock
from django import forms
from django.contrib.auth.decorators import user_passes_test
from django.contrib.auth.models import Group
from django.http import Http404, HttpResponse, JsonResponse, StreamingHttpResponse
from django.template import Context, Template
from django.urls import include, path, re_path
from django.views import generic, static
from django.views.decorators.http import require_POST
from rest_framework import routers, serializers, viewsets
from rest_framework.decorators import action, api_view
from rest_framework.filters import SearchFilter
from rest_framework.response import Response


def read_item(request, item_id):
    return JsonResponse([stock.price_of(item_id)], safe=False)


def not_found(request, exception):
    if "broken" in request.GET:
        stock.price_of(7)
    return HttpResponse(status=404)


handler404 = not_found


def refuse(request):
    raise Http404


def tidy(request):
    try:
        return stock.price_of(0)
    except KeyError:
        return HttpResponse(status=500)


def search(request):
    wanted = request.GET.get("term"), request.META.get("HTTP_X_SHOP")
    return JsonResponse([wanted, request.COOKIES.get("basket"), list(request.headers)], safe=False)


@require_POST
def order(request):
    return JsonResponse(stock.city_of(json.loads(request.body)), safe=False)


def invalid(request):
    return None


def stream(request):
    return StreamingHttpResponse(str(stock.price_of(item_id)) for item_id in (1, 0))


def page(request):
    return HttpResponse(Template("{% url 'nowhere' %}").render(Context()))


def wait(request, name):
    stock.wait_for_release(name)
    return HttpResponse()


def release(request, name):
    stock.released.add(name)
    return HttpResponse()


@user_passes_test(lambda user: False)
def private(request):
    return HttpResponse("secret")


def anonymous(view):
    def add_user(request):
        request.user = None
        return view(request)

    return add_user


class ReviewForm(forms.Form):
    text = forms.CharField(max_length=80)
    stars = forms.TypedChoiceField(choices=[(1, "one"), (5, "five")], required=False)
    photo = forms.FileField(required=False)


def review(request):
    return JsonResponse([ReviewForm(request.POST, request.FILES).is_valid()], safe=False)


class ReviewPage(generic.FormView):
    form_class = ReviewForm
    template_name = "missing.html"


def archive(request, year, month=None):
    return HttpResponse()


class LineSerializer(serializers.Serializer):
    sku = serializers.SlugField()


class BasketSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    count = serializers.IntegerField(min_value=1)
    lines = LineSerializer(many=True, required=False)


@api_view(["POST"])
def basket(request):
    BasketSerializer(data=request.data).is_valid(raise_exception=True)
    return Response()


class GroupSerializer(serializers.ModelSerializer):
    class Meta:
        model = Group
        fields = ["id", "name"]


class Groups(viewsets.ModelViewSet):
    queryset = Group.objects.all()
    serializer_class = GroupSerializer
    filter_backends = [filters.DjangoFilterBackend, SearchFilter]
    filterset_fields = ["name"]
    search_fields = ["name"]

    @action(methods=["post"], detail=True)
    def close(self, request, pk):
        return Response()


class OwnGroups(viewsets.ReadOnlyModelViewSet):
    serializer_class = GroupSerializer
    filter_backends = [filters.DjangoFilterBackend]
    filterset_fields = ["name"]

    def get_queryset(self):
        return self.request.user.groups.all()

    @action(methods=["post"], detail=False)
    def suggest(self, request):
        return Response(self.get_serializer(data=request.data).is_valid())


class Baskets(viewsets.ModelViewSet):
    def get_serializer_class(self):
        return BasketSerializer if self.action == "create" else GroupSerializer


router = routers.DefaultRouter()
router.register("baskets", Baskets, basename="basket")
router.register("own-groups", OwnGroups, basename="own-group")
router.register("groups", Groups)
api = ninja.NinjaAPI()


@api.put("/prices/{int:item_id}")
def price(request, item_id: int):
    return stock.price_of(item_id)


urlpatterns = [
    path("items/<int:item_id>", read_item),
    path("refuse", refuse),
    path("tidy", tidy),
    path("search", search),
    path("orders", order),
    path("invalid", invalid),
    path("stream", stream),
    path("ticker", lambda request: StreamingHttpResponse(stock.ticker())),
    path("page", page),
    path("wait/<name>", wait),
    path("release/<name>", release),
    path("private", anonymous(private)),
    path("review", review),
    path("review-page", ReviewPage.as_view()),
    re_path(r"^archive/(?P<year>[0-9]{4})(?:/(?P<month>\d+))?$", archive),
    path("api/", include([path("basket", basket), *router.urls])),
    path("ninja/", api.urls),
    path("files/<path:path>", static.serve),
]
