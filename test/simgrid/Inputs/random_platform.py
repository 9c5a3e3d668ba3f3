"""Random platforms of every topology. Each function returns a zone's XML, its hosts and its gateway."""

import itertools
import math


def bandwidth(rng):
    return f"{rng.uniform(50, 3000):.3f}{rng.choice(['MBps', 'MiBps', 'Mbps'])}"


def latency(rng):
    return f"{rng.uniform(0.5, 60):.3f}us"


def speed(rng):
    return f'speed="{rng.uniform(0.5, 4):.3f}Gf"'


def overheads(rng):
    first = f"0:{rng.uniform(0, 2e-5):.3e}:{rng.uniform(0, 1e-9):.3e}"
    return f"{first};{rng.randint(1, 9000)}:{rng.uniform(0, 2e-5):.3e}:0"


def properties(rng):
    if rng.random() >= 0.15:
        return ""
    return f'<prop id="smpi/{rng.choice(["os", "ois", "or"])}" value="{overheads(rng)}"/>'


def cluster(rng, name, count, extra, needs_loopback=False, limiters=True):
    first = rng.choice([0, 1, 8])
    if rng.random() < 0.3:
        extra += ' sharing_policy="SHARED"'
    if rng.random() < 0.35 and limiters:
        extra += f' limiter_link="{bandwidth(rng)}"'
    if needs_loopback or rng.random() < 0.5:
        extra += f' loopback_bw="{bandwidth(rng)}" loopback_lat="{latency(rng)}"'
    xml = (f'<cluster id="{name}" prefix="{name}-" suffix="" radical="{first}-{first + count - 1}" {speed(rng)} '
           f'core="{rng.randint(1, 3)}" bw="{bandwidth(rng)}" lat="{latency(rng)}" {extra}>'
           f'{properties(rng)}</cluster>\n')
    hosts = [f"{name}-{first + i}" for i in range(count)]
    return xml, hosts, hosts[0]


def flat(rng, name):
    backbone = (f'bb_bw="{bandwidth(rng)}" bb_lat="{latency(rng)}" '
                f'bb_sharing_policy="{rng.choice(["SHARED", "FATPIPE"])}"')
    xml, hosts, _ = cluster(rng, name, rng.randint(2, 12), rng.choice(["", backbone]))
    return xml, hosts, f"{name}-{name}_router"


def joined(numbers):
    return ",".join(map(str, numbers))


def torus(rng, name):
    sizes = [rng.randint(2, 5) for _ in range(rng.randint(1, 3))]
    return cluster(rng, name, math.prod(sizes), f'topology="TORUS" topo_parameters="{joined(sizes)}"', True)


def fat_tree(rng, name):
    levels = rng.randint(1, 3)
    down, up, cables = ([rng.randint(least, 3) for _ in range(levels)] for least in (2, 1, 1))
    parameters = f"{levels};{joined(down)};{joined(up)};{joined(cables)}"
    # With more switches than hosts, SimGrid gives two limiters one name, and aborts.
    switches = sum(math.prod(up[:level] + down[level:]) for level in range(1, levels + 1))
    topology = f'topology="FAT_TREE" topo_parameters="{parameters}"'
    return cluster(rng, name, math.prod(down), topology, limiters=switches <= math.prod(down))


def dragonfly(rng, name):
    blades, chassis, nodes = rng.randint(2, 4), rng.randint(1, 3), rng.randint(1, 2)
    groups = rng.randint(1, blades)
    parameters = "".join(f"{size},{rng.randint(1, 3)};" for size in (groups, chassis, blades)) + str(nodes)
    return cluster(rng, name, groups * chassis * blades * nodes, f'topology="DRAGONFLY" topo_parameters="{parameters}"')


def star(rng, name):
    count = rng.randint(2, 6)
    xml = (f'<zone id="{name}" routing="Cluster"><cabinet id="{name}-k" prefix="{name}-" suffix="" radical="1-{count}" '
           f'{speed(rng)} bw="{bandwidth(rng)}" lat="{latency(rng)}"/><router id="{name}-r"/>'
           f'<backbone id="{name}-b" bandwidth="{bandwidth(rng)}" latency="{latency(rng)}"/></zone>\n')
    return xml, [f"{name}-{i + 1}" for i in range(count)], f"{name}-r"


def routes(rng, name, routing, ends, tag):
    """Links and routes that connect `ends`, each of which is a name and a gateway."""
    policies = [rng.choice(["SHARED", "SHARED", "SPLITDUPLEX", "FATPIPE"]) for _ in range(rng.randint(3, 9))]
    xml = "".join(f'<link id="{name}-l{i}" bandwidth="{bandwidth(rng)}" latency="{latency(rng)}" '
                  f'sharing_policy="{policy}"/>\n'
                  for i, policy in enumerate(policies))

    def route(source, destination, symmetrical):
        gateways = f' gw_src="{source[1]}" gw_dst="{destination[1]}"' if tag == "zoneRoute" else ""
        steps = ""
        for i in rng.sample(range(len(policies)), rng.randint(1, 3)):
            direction = f' direction="{rng.choice(["UP", "DOWN"])}"' if policies[i] == "SPLITDUPLEX" else ""
            steps += f'<link_ctn id="{name}-l{i}"{direction}/>'
        ends = f'src="{source[0]}" dst="{destination[0]}"{gateways}'
        return f'<{tag} {ends} symmetrical="{symmetrical}">{steps}</{tag}>\n'

    for i, j in itertools.combinations(range(len(ends)), 2):
        if routing == "Full" or j == i + 1 or rng.random() < 0.3:
            if rng.random() < 0.3:
                xml += route(ends[i], ends[j], "NO") + route(ends[j], ends[i], "NO")
            else:
                xml += route(ends[i], ends[j], "YES")
    return xml


def graph(rng, name):
    routing = rng.choice(["Full", "Floyd", "Dijkstra", "DijkstraCache"])
    hosts = [f"{name}-{i}" for i in range(rng.randint(2, 6))]
    xml = f'<zone id="{name}" routing="{routing}">\n'
    xml += "".join(f'<host id="{host}" {speed(rng)} core="{rng.randint(1, 2)}">{properties(rng)}</host>\n'
                   for host in hosts)
    xml += f'<router id="{name}-r"/>\n'
    ends = [(node, node) for node in hosts + [f"{name}-r"]]
    rng.shuffle(ends)
    return xml + routes(rng, name, routing, ends, "route") + "</zone>\n", hosts, f"{name}-r"


def nested(rng, name):
    routing = rng.choice(["Full", "Floyd"])
    parts = {name + letter: rng.choice([flat, flat, star, graph, graph, fat_tree])(rng, name + letter)
             for letter in "abcd"[:rng.randint(2, 4)]}
    xml = f'<zone id="{name}" routing="{routing}">\n' + "".join(part[0] for part in parts.values())
    xml += routes(rng, name, routing, [(zone, part[2]) for zone, part in parts.items()], "zoneRoute")
    return xml + "</zone>\n", [host for part in parts.values() for host in part[1]], None


TOPOLOGIES = [flat, torus, fat_tree, dragonfly, star, graph, graph, nested]


def random_options(rng):
    choices = [
        f"smpi/os:{overheads(rng)}", f"smpi/ois:{overheads(rng)}", f"smpi/or:{overheads(rng)}",
        f"smpi/send-is-detached-thresh:{rng.choice([4000, 200000])}", "network/crosstraffic:0",
        f"network/model:{rng.choice(['LV08', 'CM02'])}", f"network/TCP-gamma:{rng.choice([0, 30000])}",
        "network/weight-S:0", "smpi/lat-factor:0:1.5;2000:4", "smpi/bw-factor:0:0.5;30000:0.9",
        "smpi/finalization-barrier:yes", "smpi/simulate-computation:no", "network/loopback-bw:2e8",
        "network/loopback-lat:3e-6", "smpi/async-small-thresh:3000",
    ]
    # The counter that makes tests grow is shared by all ranks, so it depends on SimGrid's scheduling.
    fixed = ["network/optim:Full", "smpi/grow-injected-times:no"]
    return [f"--cfg={option}" for option in fixed + [option for option in choices if rng.random() < 0.15]]
