"""What a scenario can add to a workload. Each method takes the workload and its pod's spec."""

from tests.placement import objects as o
from tests.placement.objects import GPU, HOST, ZONE
from tests.support import autoscaling, manifests

SCENARIO = "scenario"
TAINT = {"key": "team", "value": "ml", "effect": "NoSchedule"}
POD_FEATURES = (
    "selector", "node_affinity", "toleration", "anti_affinity", "affinity", "spread", "spread", "two_spreads",
    "host_port", "volume", "devices", "gpu", "sidecar", "runtime_class", "preferences", "unwelcome",
    "one_pod_volume",
)  # fmt: skip
NAMESPACE_FEATURES = ("limit_range", "quota", "scoped_quota", "hpa")


class Features:
    def _zone(self):
        return f"{self.name}-{self.rng.choice('abc')}"

    def _other(self, workload):
        """A term for its own pods, for another workload's, or for tenants."""
        rng, own = self.rng, workload["metadata"]["name"]
        app = rng.choice(
            [own, own, own, "db", "db", *(each["metadata"]["name"] for each in self.manifest[:1])]
        )
        where = rng.choice(
            [
                {},
                {},
                {},
                {"namespaces": [self.neighbours]},
                {"namespaceSelector": {"matchLabels": {SCENARIO: self.name}}},
            ]
        )
        return o.term(app, rng.choice([HOST, HOST, ZONE]), **(where if app == "db" else {}))

    def _selector(self, workload, spec):
        spec["nodeSelector"]["disk"] = "ssd"

    def _node_affinity(self, workload, spec):
        by_name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [f"{self.name}-n1"]}]}
        terms = [
            o.label_is("cores", "Gt", "2"),
            o.label_is(ZONE, "NotIn", self._zone()),
            o.label_is("disk", "In", "hdd"),
            by_name,
        ]
        spec["affinity"] |= o.on_nodes(*self.rng.sample(terms, self.rng.randint(1, 2)))

    def _toleration(self, workload, spec):
        spec["tolerations"].append(
            self.rng.choice([TAINT, {"operator": "Exists"}, {"key": "team", "value": "web"}])
        )

    def _anti_affinity(self, workload, spec):
        spec["affinity"] |= o.apart(self._other(workload))

    def _affinity(self, workload, spec):
        spec["affinity"] |= o.together(self._other(workload))

    def _unwelcome(self, workload, spec):
        workload["spec"]["template"]["metadata"]["labels"]["noisy"] = "yes"

    def _spread(self, workload, spec):
        rng, name = self.rng, workload["metadata"]["name"]
        options = rng.choice(
            [
                {},
                {},
                {"nodeTaintsPolicy": "Honor"},
                {"minDomains": 4},
                {"nodeAffinityPolicy": "Ignore"},
                {"matchLabelKeys": ["pod-template-hash"]},
            ]
        )
        keys = (
            [f"zone-{self.name}", f"host-{self.name}"]
            if "nodeAffinityPolicy" in options
            else [ZONE, ZONE, HOST]
        )
        constraint = o.spread(name, rng.choice(keys), rng.choice([1, 1, 2]), **options)
        if rng.random() < 0.3:
            constraint["labelSelector"] = o.label_is("app", "In", name, "db")
        spec["topologySpreadConstraints"] = [constraint]

    def _two_spreads(self, workload, spec):
        name = workload["metadata"]["name"]
        spec["topologySpreadConstraints"] = [
            o.spread(name, ZONE),
            o.spread(name, HOST, self.rng.randint(1, 2)),
        ]

    def _host_port(self, workload, spec):
        port = self.rng.choice([{"hostPort": 80}, {"hostPort": 80, "hostIP": "10.0.0.2"}, {}])
        spec["containers"][0]["ports"], spec["hostNetwork"] = [{"containerPort": 80, **port}], not port

    def _volume(self, workload, spec):
        name = workload["metadata"]["name"]
        if workload["kind"] == "StatefulSet":
            workload["spec"] |= o.with_data()
            claims = [f"data-{name}-{n}" for n in range(workload["spec"]["replicas"])]
        else:
            claims, spec["volumes"] = [name], o.mounting(name)
        for claim in claims:
            self.base += o.bound_volume(
                claim, o.label_is(ZONE, "In", self._zone()), self.name, "ReadWriteMany"
            )

    def _one_pod_volume(self, workload, spec):
        claim = f"only-{workload['metadata']['name']}"
        spec["volumes"] = o.mounting(claim)
        self.base += o.bound_volume(claim, o.label_is(HOST, "Exists"), self.name, "ReadWriteOncePod")

    def _devices(self, workload, spec):
        rng = self.rng
        if "devices" not in self.features:
            for name in [node["metadata"]["name"] for node in self.nodes if rng.random() < 0.7]:
                devices = [
                    autoscaling.device(f"d{n}", rng.choice(["gpu", "gpu", "mig"]))
                    for n in range(rng.randint(1, 4))
                ]
                self.base.append(autoscaling.resource_slice(name, *devices))
            template = autoscaling.claim_template("devices", namespace=self.name)
            template["spec"]["spec"] = autoscaling.claim_spec(
                rng.choice([1, 1, 2]), rng.choice(["gpu", "any-device"])
            )
            self.base.append(template)
        spec["resourceClaims"] = [{"name": "devices", "resourceClaimTemplateName": "devices"}]

    def _gpu(self, workload, spec):
        resources = spec["containers"][0]["resources"]
        resources["limits"] = resources["limits"] | {GPU: "1"}

    def _sidecar(self, workload, spec):
        sidecar = manifests.container(
            "proxy", limits={"cpu": "300m", "memory": "200Mi"}, restartPolicy="Always"
        )
        spec["initContainers"] = [
            sidecar,
            manifests.container("init", requests={"cpu": "900m", "memory": "64Mi"}),
        ]

    def _runtime_class(self, workload, spec):
        spec["runtimeClassName"] = "sandbox"

    def _preferences(self, workload, spec):
        liked = {"weight": 50, "preference": o.label_is(ZONE, "In", self._zone())}
        near = {"weight": 50, "podAffinityTerm": self._other(workload)}
        kind, preference = self.rng.choice(
            [("nodeAffinity", liked), ("podAffinity", near), ("podAntiAffinity", near)]
        )
        spec["affinity"].setdefault(kind, {})[o.PREFERRED] = [preference]

    def _limit_range(self, workload, spec):
        item = self.rng.choice(
            [
                {"default": {"cpu": "1200m"}},
                {"defaultRequest": {"cpu": "800m", "memory": "1Gi"}},
                {"max": {"cpu": "1500m"}},
                {"min": {"memory": "200Mi"}},
                {"default": {"memory": "3Gi"}, "maxLimitRequestRatio": {"memory": "6"}},
                {"of": "Pod", "min": {"cpu": "300m"}},
            ]
        )
        self.base.append(o.limit_range(namespace=self.name, **item))
        if self.rng.random() < 0.7:
            spec["containers"].append(manifests.container("unsized"))

    def _quota(self, workload, spec):
        rng = self.rng
        hard = rng.choice(
            [
                {"cpu": str(rng.randint(2, 9))},
                {"requests.memory": f"{rng.randint(3, 12)}Gi"},
                {"pods": str(rng.randint(4, 14))},
                {"limits.cpu": "6"},
            ]
        )
        self.base.append(manifests.quota("all", hard=hard, namespace=self.name))

    def _scoped_quota(self, workload, spec):
        rng = self.rng
        by_class = {
            "scopeSelector": {
                "matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["gold"]}]
            }
        }
        scope = rng.choice(
            [
                by_class,
                by_class,
                {"scopes": ["Terminating"]},
                {"scopes": ["NotTerminating"]},
                {"scopes": ["BestEffort"]},
            ]
        )
        self.base.append(
            manifests.quota("scoped", hard={"pods": str(rng.randint(1, 6))}, namespace=self.name, **scope)
        )
        spec |= {"priorityClassName": "gold"} if rng.random() < 0.6 else {}
        spec |= {"activeDeadlineSeconds": 9000} if workload["kind"] == "Job" else {}

    def _hpa(self, workload, spec):
        if workload["kind"] == "Deployment":
            name, least = workload["metadata"]["name"], workload["spec"].pop("replicas") + 1
            self.desired[name] = least
            self.manifest.append(
                autoscaling.hpa(name, 20, kind="Deployment", namespace=self.name, least=least)
            )
