import stock
from cornice import Service
from pyramid.config import Configurator
from pyramid.httpexceptions import HTTPNotFound
from pyramid.response import Response

orders = Service("orders", "/orders")


def read_item(request):
    return stock.price_of(int(request.matchdict["item_id"]))


def refuse(request):
    raise HTTPNotFound


def tidy(request):
    try:
        return stock.price_of(0)
    except KeyError:
        return Response(status=500)


def search(request):
    wanted = request.params.get("term"), request.headers.get("x-shop")
    return [wanted, request.cookies.get("basket"), list(request.headers)]


@orders.post()
def order(request):
    return stock.city_of(request.json_body)


with Configurator() as config:
    config.include("cornice")
    config.add_cornice_service(orders)
    views = {r"/items/{item_id:\d+}": read_item, "refuse": refuse, "tidy": tidy, "search": search}
    for pattern, view in views.items():
        config.add_route(view.__name__, pattern)
        config.add_view(view, route_name=view.__name__, request_method="GET", renderer="json")
    config.add_exception_view(lambda request: Response("sorry", status=500), context=KeyError)
app = config.make_wsgi_app()
