package differential

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// addRules gives the pods of an app random hard rules, about each other and about another app.
func (c *cluster) addRules(spec *v1.PodSpec, app, other string) {
	spec.Affinity = &v1.Affinity{}
	c.addNodeRules(spec, app)
	if c.oneIn(3) {
		c.repel(spec, app, app, pick(c.dice, hostKey, hostKey, hostKey, zoneKey))
	}
	if c.oneIn(6) {
		c.repel(spec, app, other, pick(c.dice, hostKey, zoneKey))
	}
	if c.oneIn(8) {
		target := pick(c.dice, app, other)
		key := pick(c.dice, hostKey, zoneKey, zoneKey)
		spec.Affinity.PodAffinity = &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{about(target, key)}}
		c.tell("%s needs %s by %s", app, target, key)
	}
	if c.oneIn(8) {
		c.listen(spec, app)
	}
	for _, key := range []string{zoneKey, hostKey} {
		if c.oneIn(4) {
			c.spread(spec, key, pick(c.dice, []string{app}, []string{app}, []string{app, other}))
		}
	}
}

func (c *cluster) addNodeRules(spec *v1.PodSpec, app string) {
	switch c.IntN(8) {
	case 0, 1:
		spec.Tolerations = []v1.Toleration{{Key: roleKey, Operator: v1.TolerationOpExists}}
	case 2:
		spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists, Effect: pick(c.dice, "", v1.TaintEffectNoExecute)}}
	}
	c.tell("%s tolerates %v", app, spec.Tolerations)

	switch c.IntN(10) {
	case 0:
		spec.NodeSelector = map[string]string{tierKey: "fast"}
		c.tell("%s selects fast nodes", app)
	case 1:
		spec.Affinity.NodeAffinity = &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: requiring(zoneKey, "a", "b").Required}
		c.tell("%s selects zones a and b", app)
	}
}

// addRepulsion may keep the pods of db from those of another app, by the other app's rules.
func (c *cluster) addRepulsion(spec *v1.PodSpec, app string, odds int) {
	if c.oneIn(odds) {
		spec.Affinity = &v1.Affinity{}
		c.repel(spec, app, "db", pick(c.dice, hostKey, hostKey, zoneKey))
	}
	if c.oneIn(odds) {
		c.listen(spec, app)
	}
}

func (c *cluster) repel(spec *v1.PodSpec, app, target, key string) {
	if spec.Affinity.PodAntiAffinity == nil {
		spec.Affinity.PodAntiAffinity = &v1.PodAntiAffinity{}
	}
	terms := &spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, about(target, key))
	c.tell("%s repels %s by %s", app, target, key)
}

func (c *cluster) listen(spec *v1.PodSpec, app string) {
	spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 5432, Protocol: v1.ProtocolTCP}}
	c.tell("%s has the host port", app)
}

func (c *cluster) spread(spec *v1.PodSpec, key string, apps []string) {
	constraint := v1.TopologySpreadConstraint{
		TopologyKey:       key,
		MaxSkew:           pick[int32](c.dice, 1, 1, 1, 2),
		WhenUnsatisfiable: v1.DoNotSchedule,
		NodeTaintsPolicy:  new(pick(c.dice, v1.NodeInclusionPolicyIgnore, v1.NodeInclusionPolicyHonor)),
		LabelSelector: &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: apps}},
		},
	}
	spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, constraint)
	c.tell("spread of %v by %s, skew %d, taints %s", apps, key, constraint.MaxSkew, *constraint.NodeTaintsPolicy)
}

func about(app, key string) v1.PodAffinityTerm {
	return v1.PodAffinityTerm{TopologyKey: key, LabelSelector: metav1.SetAsLabelSelector(map[string]string{"app": app})}
}

func requiring(key string, values ...string) *v1.VolumeNodeAffinity {
	term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: values}}}
	return &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}}}
}
