<?xml version="1.0"?>
<!-- The gripper alone, for its own controller manager. Its root link is the arm's flange. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="gripper">
  <link name="$(arg flange)"/>

  <xacro:if value="${'$(arg driver)' == 'parallel'}">
    <link name="left_finger"/>
    <joint name="left_finger_joint" type="prismatic">
      <parent link="$(arg flange)"/>
      <child link="left_finger"/>
      <limit lower="0" upper="${$(arg stroke) / 2}" effort="1000" velocity="1"/>
    </joint>
    <ros2_control name="MockGripper" type="system">
      <hardware>
        <plugin>mock_components/GenericSystem</plugin>
      </hardware>
      <joint name="left_finger_joint">
        <command_interface name="position"/>
        <state_interface name="position">
          <param name="initial_value">${$(arg stroke) / 2}</param>
        </state_interface>
        <state_interface name="velocity">
          <param name="initial_value">0</param>
        </state_interface>
      </joint>
    </ros2_control>
  </xacro:if>

  <xacro:unless value="${'$(arg driver)' == 'parallel'}">
    <xacro:property name="model" value="${'$(arg driver)'.replace('2f', '2f_')}"/>
    <xacro:include filename="$(find robotiq_description)/urdf/${model}_macro.urdf.xacro"/>
    <xacro:robotiq_gripper name="RobotiqGripper" prefix="" parent="$(arg flange)"
                           com_port="$(arg port)" use_fake_hardware="$(arg mock)">
      <origin xyz="$(arg xyz)" rpy="$(arg rpy)"/>
    </xacro:robotiq_gripper>
  </xacro:unless>
</robot>
